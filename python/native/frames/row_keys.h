// The keys by which a DataFrame's rows are sorted, grouped and told apart.
//
// A DataFrame's node gives frames of rows, which are encoded as the C++ records of a Column would
// be. Every value but a map's key may be null there. Any thread may use what is in this folder,
// unless it says otherwise.
#pragma once

#include "storage/formats/cells.h"

namespace iskra::detail::python {

// A column's index, whether it is descending, and whether its nulls come first.
using KeyColumn = std::tuple<std::size_t, bool, bool>;

// Turns a row's key into bytes that memcmp puts in Spark's order. Equal keys get equal bytes, where
// all NaNs are equal, as are both zeros. One thread uses it.
class RowKeys {
 public:
  RowKeys(Column row, std::vector<KeyColumn> key) : row_(std::move(row)), key_(std::move(key)) {}

  // Reads one row, and appends its key's bytes.
  void add(Reader& in, Buffer<char>& out);

 private:
  Column row_;
  std::vector<KeyColumn> key_;
  std::vector<Cell> cells_;
};

}  // namespace iskra::detail::python
