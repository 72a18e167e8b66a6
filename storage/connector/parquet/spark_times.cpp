// Makes the dates and timestamps that Arrow reads from a Parquet file agree with those that Spark
// reads from it. spark_times.h says where the two differ.
#include "storage/connector/parquet/spark_times.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include "core/os/environment.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

constexpr std::int64_t kMicrosPerSecond = 1'000'000;

// Whether a file counts in the hybrid calendar. By Spark's rule it does if a release of Spark
// before `first_gregorian` wrote it, or if a later one has marked it with the metadata `key`.
// Versions are compared as text, as Spark compares them.
bool is_hybrid(const arrow::KeyValueMetadata& keys, const char* first_gregorian, const char* key) {
  const arrow::Result<std::string> version = keys.Get("org.apache.spark.version");
  return version.ok() && (*version < first_gregorian || keys.Contains(key));
}

// Whether Spark rebases values of this type. It leaves timestamps without a time zone alone, and
// writes none in nanoseconds.
bool is_date_or_instant(const parquet::LogicalType& type) {
  if (!type.is_timestamp()) return type.is_date();
  const auto& timestamp = static_cast<const parquet::TimestampLogicalType&>(type);
  return timestamp.is_adjusted_to_utc() &&
         timestamp.time_unit() != parquet::LogicalType::TimeUnit::NANOS;
}

// Replaces each value that is not null with `correct(value)`. The buffer of values may be shared
// with another array, so it is copied first.
template <class T, class Correct>
void replace_values(arrow::ArrayData& data, const Correct& correct) {
  if (data.length == 0) return;
  data.buffers[1] = checked(data.buffers[1]->CopySlice(0, data.buffers[1]->size()));
  T* const values = data.GetMutableValues<T>(1);
  for (std::int64_t i = 0; i < data.length; ++i) {
    if (data.IsValid(i)) values[i] = correct(values[i]);
  }
}

}  // namespace

SparkTimes::SparkTimes(parquet::ParquetFileReader& file, int group, const std::vector<int>& leaves)
    : file_(file), group_(group) {
  const arrow::KeyValueMetadata none;
  const auto& found = file.metadata()->key_value_metadata();
  const arrow::KeyValueMetadata& keys = found ? *found : none;
  // Spark changed to the Gregorian calendar in 3.0, but for INT96 only in 3.1.
  const bool hybrid_int96 = is_hybrid(keys, "3.1.0", "org.apache.spark.legacyINT96");
  const bool hybrid_others = is_hybrid(keys, "3.0.0", "org.apache.spark.legacyDateTime");
  for (const int column : leaves) {
    const parquet::ColumnDescriptor& type = *file.metadata()->schema()->Column(column);
    Leaf& leaf = leaves_.emplace_back(column, type.physical_type() == parquet::Type::INT96);
    leaf.is_hybrid =
        leaf.is_int96 ? hybrid_int96 : hybrid_others && is_date_or_instant(*type.logical_type());
    has_work_ |= leaf.is_int96 || leaf.is_hybrid;
  }
  // Older files name no time zone, and Spark then takes that of the process that reads them.
  zone_name_ = keys.Get("org.apache.spark.timeZone").ValueOr(environment_variable("TZ"));
  if (zone_name_.empty()) zone_name_ = "UTC";
}

std::shared_ptr<arrow::Array> SparkTimes::corrected(const std::shared_ptr<arrow::Array>& rows) {
  std::size_t next = 0;
  return has_work_ ? arrow::MakeArray(correct_leaves(*rows->data(), next)) : rows;
}

// Returns a corrected copy of an array, which may be nested. Its leaves, taken depth first, are the
// file's columns in the order of leaves_, and `next` is the index of the next one.
std::shared_ptr<arrow::ArrayData> SparkTimes::correct_leaves(const arrow::ArrayData& data,
                                                             std::size_t& next) {
  std::shared_ptr<arrow::ArrayData> copy = data.Copy();
  for (auto& child : copy->child_data) child = correct_leaves(*child, next);
  if (!copy->child_data.empty()) return copy;
  Leaf& leaf = leaves_.at(next++);
  if (data.type->id() == arrow::Type::TIMESTAMP && (leaf.is_int96 || leaf.is_hybrid)) {
    correct_timestamps(*copy, leaf);
  } else if (data.type->id() == arrow::Type::DATE32 && leaf.is_hybrid) {
    replace_values<std::int32_t>(*copy, &gregorian_day);
  }
  return copy;
}

void SparkTimes::correct_timestamps(arrow::ArrayData& data, Leaf& leaf) {
  const auto unit = static_cast<const arrow::TimestampType&>(*data.type).unit();
  if (unit != arrow::TimeUnit::MILLI && unit != arrow::TimeUnit::MICRO) return;
  const std::int64_t per_second = unit == arrow::TimeUnit::MILLI ? 1000 : kMicrosPerSecond;
  replace_values<std::int64_t>(data, [&](std::int64_t value) {
    if (leaf.is_int96) value = signed_int96(value, leaf);
    if (!leaf.is_hybrid || value >= WritersZone::kFirstUnchangedSecond * per_second) return value;
    // The zone is looked up only now, so that an unknown one fails only a file that needs it.
    if (!zone_) zone_.emplace(zone_name_);
    // The value is negative, and this division rounds it down and not towards zero.
    const std::int64_t second = (value + 1) / per_second - 1;
    return value + zone_->correction(second) * per_second;
  });
}

// Returns the microseconds that Spark reads for the INT96 that Arrow has read as `micros`.
//
// Arrow's result does not tell whether it was misread, so the raw column has to be read a second
// time. A misreading moves a value by hundreds of years at the least. So that cost is paid only
// once the column shows a value outside the years 1900 to 2199.
std::int64_t SparkTimes::signed_int96(std::int64_t micros, Leaf& leaf) {
  constexpr std::int64_t kFirstUsual = WritersZone::kFirstUnchangedSecond * kMicrosPerSecond;
  constexpr std::int64_t kEndOfUsual = 7'258'118'400 * kMicrosPerSecond;
  if (!leaf.corrections) {
    if (micros >= kFirstUsual && micros < kEndOfUsual) return micros;
    leaf.corrections = read_corrections(leaf.column);
  }
  const auto found = leaf.corrections->find(micros);
  return found == leaf.corrections->end() ? micros : found->second;
}

// Reads the column's raw INT96 values in this row group, and collects those that Arrow misreads. An
// INT96 is 64 bits of nanoseconds within the day, and then 32 bits of Julian day number. Spark
// takes both as signed, and Arrow as unsigned.
SparkTimes::Int96Corrections SparkTimes::read_corrections(int column) const {
  constexpr std::int64_t kValuesAtOnce = 4096;
  constexpr std::size_t kMostCorrections = std::size_t{1} << 20;
  const auto reader =
      std::static_pointer_cast<parquet::Int96Reader>(file_.RowGroup(group_)->Column(column));
  std::vector<std::int16_t> definitions(kValuesAtOnce);
  std::vector<std::int16_t> repetitions(kValuesAtOnce);
  std::vector<parquet::Int96> values(kValuesAtOnce);
  Int96Corrections corrections;
  for (std::int64_t count = 0;
       reader->HasNext() && reader->ReadBatch(kValuesAtOnce, definitions.data(), repetitions.data(),
                                              values.data(), &count) > 0;) {
    for (const parquet::Int96& value : std::span(values).first(count)) {
      const auto nanos =
          static_cast<std::int64_t>(parquet::DecodeInt96Timestamp(value).nanoseconds);
      const std::int64_t days =
          static_cast<std::int32_t>(value.value[2]) - parquet::kJulianToUnixEpochDays;
      // Spark's writer overflows for the latest timestamps. This product is unsigned so that it
      // wraps around in the same way, which restores the value.
      const auto micros = static_cast<std::int64_t>(
          static_cast<std::uint64_t>(days) * parquet::kMicrosecondsPerDay + nanos / 1000);
      const std::int64_t unsigned_micros = parquet::Int96GetMicroSeconds(value);
      if (micros != unsigned_micros) corrections.emplace(unsigned_micros, micros);
    }
    if (corrections.size() > kMostCorrections) {
      throw ParseError(fmt::format(
          "column {} has more than {} timestamps outside the range of INT96; have Spark rewrite it "
          "with the outputTimestampType TIMESTAMP_MICROS",
          reader->descr()->path()->ToDotString(), kMostCorrections));
    }
  }
  return corrections;
}

}  // namespace iskra::detail::connector
