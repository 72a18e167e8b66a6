// The connector's side of reading Parquet: it summarises a file for the driver, and sends one row
// group to a task as batches of columns. storage/formats/parquet/ is the engine's side.
#include <arrow/array.h>
#include <arrow/scalar.h>
#include <fmt/core.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include "core/os/shared_memory.h"
#include "storage/connector/parquet/column_sources.h"
#include "storage/connector/parquet/conversions.h"
#include "storage/connector/parquet/spark_columns.h"
#include "storage/connector/parquet/spark_times.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

// A bound as a cell of the column. It is converted as the values are, which keeps their order.
std::string bound_of(const Column& column, const arrow::Scalar& scalar) {
  Column plain = column;
  plain.nullable = false;
  Writer value;
  ColumnEncoder(plain, checked(arrow::MakeArrayFromScalar(scalar, 1)), "").encode(0, value);
  Reader in(value.bytes());
  return std::string(read_cell(plain, in).value_or(""));
}

// Arrow leaves out the bounds that a writer is known to have put in a wrong order.
Statistics statistics_of(const ParquetFile& file, int group, std::size_t column) {
  const parquet::arrow::SchemaField* const field = file.field_of(column);
  if (field == nullptr || !field->is_leaf()) return {};
  const auto columns = file.metadata().RowGroup(group);
  const auto stored = columns->ColumnChunk(field->column_index)->statistics();
  if (!stored) return {};
  Statistics statistics;
  if (stored->HasNullCount()) {
    statistics.may_have_nulls = stored->null_count() != 0;
    statistics.may_have_values = stored->null_count() != columns->num_rows();
  }
  // A number that is read as text has another order, and so has the text of a UUID in mixed case.
  const Column& wanted = file.row().children[column];
  const bool keeps_order = (!is_text(wanted.kind) && wanted.kind != ColumnKind::kUuid) ||
                           is_stored_as(wanted, *field->field->type());
  std::shared_ptr<arrow::Scalar> least;
  std::shared_ptr<arrow::Scalar> most;
  if (!stored->HasMinMax() || !keeps_order ||
      SparkTimes(*file.reader().parquet_reader(), group, {field->column_index}).has_work() ||
      !parquet::arrow::StatisticsAsScalars(*stored, &least, &most).ok()) {
    return statistics;
  }
  try {
    statistics.bounds = {bound_of(wanted, *least), bound_of(wanted, *most)};
  } catch (const Error&) {
    // A bound does not fit the field. If a value does not, the task that reads it will say so.
  }
  return statistics;
}

// Row groups lie in the order of their starts, as a rule, so a search by halves is tried first.
int group_at(const ParquetFile& file, std::int64_t start) {
  const auto groups = std::views::iota(0, file.metadata().num_row_groups());
  const auto has_rows = [&](int group) { return file.metadata().RowGroup(group)->num_rows() > 0; };
  const auto is_it = [&](int group) {
    return has_rows(group) && file.extent(group).first == start;
  };
  auto found = std::ranges::partition_point(
      groups, [&](int group) { return !has_rows(group) || file.extent(group).first < start; });
  if (found == groups.end() || !is_it(*found)) found = std::ranges::find_if(groups, is_it);
  if (found == groups.end()) throw IoError("the file has changed since its RDD was defined");
  return *found;
}

// Sends the columns of a row group in batches, each of which fills a window.
class BatchSender {
 public:
  BatchSender(ConnectorSocket& socket, EngineLink& engine, const SharedMemory& windows)
      : socket_(socket), engine_(engine), windows_(windows) {}

  void send_group(const ParquetFile& file, int group) {
    std::vector<ColumnSupply> supplies(file.row().children.size());
    for (std::size_t column = 0; column < supplies.size(); ++column) {
      if (file.field_of(column) == nullptr) continue;
      const ColumnSource& source = *sources_.emplace_back(open_column(file, group, column));
      supplies[column] = source.supply();
      bits_per_row_ += 8 * source.bytes_per_row() + 1;
      text_columns_ += source.has_text() ? 1 : 0;
    }
    socket_.send(ConnectorMessage::kColumns, encoded(supplies));
    for (auto left = static_cast<std::size_t>(file.metadata().RowGroup(group)->num_rows());
         left > 0;) {
      const std::size_t rows = prepare(left);
      send_batch(rows);
      left -= rows;
    }
    // The engine must be able to send its last release.
    engine_.await_all_windows();
  }

 private:
  // What a batch of that many rows takes at most, apart from text. Each column has up to three
  // arrays, and a last offset.
  [[nodiscard]] std::size_t fixed_bytes(std::size_t rows) const {
    return rows * bits_per_row_ / 8 + sources_.size() * 4 * BatchRoom::kAlignment;
  }

  // Returns the number of rows in the next batch. If there is text, it gets three quarters of a
  // window.
  std::size_t prepare(std::size_t left) {
    const std::size_t most_fixed = text_columns_ == 0 ? kWindowBytes : kWindowBytes / 4;
    const std::size_t room = most_fixed - std::min(most_fixed, fixed_bytes(0));
    std::size_t rows =
        std::clamp<std::size_t>(8 * room / (bits_per_row_ + 1), kFewestRows, kMostBatchRows);
    rows = std::min(rows, left);
    const std::size_t most_text =
        (kWindowBytes - most_fixed) / std::max<std::size_t>(text_columns_, 1);
    for (const auto& source : sources_) rows = source->prepare(rows, most_text);
    return rows;
  }

  void send_batch(std::size_t rows) {
    std::size_t bytes = fixed_bytes(rows);
    for (const auto& source : sources_) bytes += source->text_bytes(rows);
    if (bytes > UINT32_MAX) throw IoError("a row is larger than 4 GiB");
    BatchLayout layout{static_cast<std::uint32_t>(rows)};
    if (bytes <= kWindowBytes) layout.window = engine_.take_window();
    BatchRoom room(layout.window ? windows_.data() + *layout.window * kWindowBytes
                                 : large_.room_for(bytes));
    for (const auto& source : sources_) layout.columns.push_back(source->write(rows, room));
    layout.longest_row = room.longest_row();
    socket_.send(ConnectorMessage::kBatch, encoded(layout));
    if (!layout.window) socket_.send(ConnectorMessage::kData, {large_.data(), room.used()});
  }

  static constexpr std::size_t kFewestRows = 64;

  ConnectorSocket& socket_;
  EngineLink& engine_;
  const SharedMemory& windows_;
  std::vector<std::unique_ptr<ColumnSource>> sources_;
  std::size_t bits_per_row_ = 0;
  std::size_t text_columns_ = 0;
  Buffer<char> large_;
};

}  // namespace

std::string summarize_parquet(Reader arguments, ConnectorSocket& engine) {
  EngineLink link(engine);
  const ParquetFile file(link, arguments.read<ParquetRequest>(), 0);
  const auto tested = arguments.read<std::vector<std::size_t>>();
  ParquetSummary summary = file.summary();
  std::int64_t rows = 0;
  for (int group = 0; group < file.metadata().num_row_groups(); ++group) {
    const std::int64_t count = file.metadata().RowGroup(group)->num_rows();
    if (count <= 0) continue;
    rows += count;
    const auto [start, length] = file.extent(group);
    RowGroupSummary& added = summary.groups.emplace_back(start, length);
    for (const std::size_t column : tested) {
      added.statistics.push_back(statistics_of(file, group, column));
    }
  }
  if (rows != file.metadata().num_rows()) {
    throw IoError(fmt::format("it has {} of its {} rows", rows, file.metadata().num_rows()));
  }
  return encoded(summary);
}

std::string describe_parquet(Reader arguments, ConnectorSocket& engine) {
  EngineLink link(engine);
  const ParquetFile file(link, arguments.read<ParquetRequest>(), 0);
  Column row{ColumnKind::kStruct};
  for (const parquet::arrow::SchemaField& field : file.reader().manifest().schema_fields)
    row.children.push_back(spark_column(field, *file.metadata().schema()));
  return encoded(row);
}

void read_parquet(Reader arguments, ConnectorSocket& engine) {
  auto [request, start, buffer_bytes] =
      arguments.read<std::tuple<ParquetRequest, std::int64_t, std::size_t>>();
  const SharedMemory windows(engine.take_passed(), kWindows * kWindowBytes);
  EngineLink link(engine);
  const ParquetFile file(link, std::move(request), buffer_bytes);
  BatchSender(engine, link, windows).send_group(file, group_at(file, start));
}

}  // namespace iskra::detail::connector
