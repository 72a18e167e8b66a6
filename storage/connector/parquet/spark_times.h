// Corrects the dates and timestamps in Spark's Parquet files that Arrow reads differently from
// Spark. There are two kinds:
//
// - Dates before 1582 and timestamps before 1900, in a file whose metadata says that it counts in
//   the hybrid calendar (see hybrid_calendar.h).
// - INT96 timestamps with a negative day or time of day, which Arrow takes for unsigned. Spark
//   writes those before 4713 BC, and by an overflow after the year 287,564.
#pragma once

#include <arrow/type_fwd.h>
#include <parquet/file_reader.h>

#include <optional>
#include <unordered_map>

#include "storage/connector/parquet/hybrid_calendar.h"

namespace iskra::detail::connector {

// Corrects the batches of one row group. One thread uses it, and the file must outlive it.
class SparkTimes {
 public:
  // `leaves` are the file's columns that the batches hold, in order.
  SparkTimes(parquet::ParquetFileReader& file, int group, const std::vector<int>& leaves);

  // Whether any of those columns may need a correction.
  [[nodiscard]] bool has_work() const { return has_work_; }

  // Returns a batch of rows with Spark's values, and leaves `rows` unchanged. Throws ParseError for
  // a value that cannot be corrected.
  std::shared_ptr<arrow::Array> corrected(const std::shared_ptr<arrow::Array>& rows);

 private:
  // Maps the microseconds that Arrow gives for an INT96 to those that Spark gives, where they
  // differ.
  using Int96Corrections = std::unordered_map<std::int64_t, std::int64_t>;

  // One physical column of the file.
  struct Leaf {
    int column = 0;
    bool is_int96 = false;
    bool is_hybrid = false;
    std::optional<Int96Corrections> corrections{};  // They are read when a value first needs them.
  };

  std::shared_ptr<arrow::ArrayData> correct_leaves(const arrow::ArrayData& data, std::size_t& next);
  void correct_timestamps(arrow::ArrayData& data, Leaf& leaf);
  std::int64_t signed_int96(std::int64_t micros, Leaf& leaf);
  [[nodiscard]] Int96Corrections read_corrections(int column) const;

  parquet::ParquetFileReader& file_;
  int group_;
  std::vector<Leaf> leaves_;
  bool has_work_ = false;
  std::string zone_name_;
  std::optional<WritersZone> zone_;
};

}  // namespace iskra::detail::connector
