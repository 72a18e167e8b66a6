// What the readers of CSV and JSON Lines share: the columns that folders give, `where`, and
// `bad_rows`. Only the task's thread uses a reader.
#pragma once

#include "storage/formats/traced_text.h"
#include "storage/table/bad_rows.h"
#include "storage/table/query.h"

namespace iskra::detail {

class RowReader : public TextRecordReader, public std::enable_shared_from_this<RowReader> {
 public:
  bool read_record(Writer& out) final;
  [[nodiscard]] std::optional<std::int64_t> record_offset() const final { return source().offset; }
  void suppress_effects() final { drops_bad_rows_ = true; }

 protected:
  // `bad_rows` is a resolved folder, or is empty.
  RowReader(const Compute& compute, TableQuery query, std::string bad_rows);

  [[nodiscard]] const TableQuery& query() const { return query_; }
  GivenColumns& given() { return given_; }
  // The task's split, decompressed.
  OpenSplit& split() { return split_; }

  // A row as it stands in the file.
  struct Source {
    std::int64_t offset;
    std::string_view text;
  };

 private:
  // Moves to the split's next row. Returns false at its end, and on every call after that.
  virtual bool next_row() = 0;
  // Appends the encoding of the row's value for each column of the query. Throws a ParseError,
  // which need not say where the row is, if it does not fit.
  virtual void convert_row(Writer& out) = 0;
  [[nodiscard]] virtual Source source() const = 0;

  bool take_row(Writer& out);
  bool passes(Writer& out, std::size_t start);
  void reject(std::string_view cause);
  void read_rest();

  Compute compute_;
  TableQuery query_;
  OpenSplit split_;
  GivenColumns given_;
  std::vector<Cell> cells_;
  std::string bad_rows_folder_;
  bool drops_bad_rows_ = false;
  std::optional<BadRowFile> bad_rows_;  // From the first bad row to the end of the split.
};

}  // namespace iskra::detail
