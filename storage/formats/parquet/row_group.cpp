#include "storage/formats/parquet/row_group.h"

#include <fmt/core.h>

#include <numeric>

#include "engine/failure_trace.h"
#include "storage/formats/open_split.h"
#include "storage/table/listed_input.h"

namespace iskra::detail {
namespace {

using Form = ColumnSupply::Form;
using RowNumbers = std::array<std::uint32_t, kMostBatchRows>;

// A column with one value for all rows has these zeros as its indexes, and a column of nulls has
// them as its validity.
const RowNumbers& zeros() {
  static RowNumbers numbers;
  return numbers;
}

const RowNumbers& all_rows() {
  static const RowNumbers kNumbers = [] {
    RowNumbers numbers;
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return kNumbers;
}

// The windows of this thread's last row group, once the connector is done with them. Making new
// ones costs as much as decoding what they hold.
thread_local std::unique_ptr<SharedMemory> idle_windows;

std::unique_ptr<SharedMemory> take_windows() {
  return idle_windows ? std::move(idle_windows)
                      : std::make_unique<SharedMemory>(kWindows * kWindowBytes);
}

Cell cell_at(const ColumnView& view, std::size_t width, std::uint32_t row) {
  if (view.is_null(row)) return std::nullopt;
  const std::uint32_t position = view.position(row);
  if (width == 0) return view.text_at(position);
  return std::string_view(view.values + position * width, width);
}

}  // namespace

RowGroup::RowGroup(const Task* task, ServedFile file, std::int64_t start, TableQuery query,
                   const GivenValues& given, std::size_t buffer_bytes)
    : task_(task),
      query_(std::move(query)),
      file_(std::move(file)),
      start_(start),
      given_(query_, file_.path(), given),
      action_(fmt::format("read the row group at offset {} of {}", start, file_.path())),
      windows_(take_windows()),
      request_({action_}, ConnectorMessage::kReadParquet, file_.request_for(query_, given_), start,
               buffer_bytes) {
  request_.pass(windows_->descriptor());
}

void RowGroup::take_supplies(std::vector<ColumnSupply> supplies) {
  supplies_ = std::move(supplies);
  views_.resize(supplies_.size());
  for (std::size_t i = 0; i < supplies_.size(); ++i) {
    ColumnSupply& supply = supplies_[i];
    if (supply.form == Form::kAbsent) {
      const Cell cell = given_.cell(i);
      supply.dictionary = cell.value_or("");
      supply.dictionary_offsets = {0, static_cast<std::uint32_t>(supply.dictionary.size())};
      given_bytes_ += supply.dictionary.size();
      views_[i].indexes = zeros().data();
      if (!cell) views_[i].validity = reinterpret_cast<const std::uint8_t*>(zeros().data());
    }
    // A given date has 64 bits, of which a view reads the lower 32.
    views_[i].values = supply.dictionary.data();
    views_[i].offsets = supply.dictionary_offsets.data();
  }
}

// Waits for the next batch, and points the views at it. Returns false after the last.
bool RowGroup::receive_batch() {
  if (batch_.window) request_.send(ConnectorMessage::kReleaseWindow);
  rows_before_batch_ += batch_.rows;
  ConnectorSocket::Message message = file_.serve(request_);
  if (message.kind == ConnectorMessage::kColumns) {
    take_supplies(decoded<std::vector<ColumnSupply>>(message.bytes));
    message = file_.serve(request_);
  }
  if (message.kind == ConnectorMessage::kDone) {
    idle_windows = std::move(windows_);
    return false;
  }
  batch_ = decoded<BatchLayout>(message.bytes);
  const char* const bytes = batch_.window ? windows_->data() + *batch_.window * kWindowBytes
                                          : request_.receive().bytes.data();
  const auto numbers_at = [&](std::size_t offset) {
    return reinterpret_cast<const std::uint32_t*>(bytes + offset);
  };
  auto place = batch_.columns.begin();
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (supplies_[i].form == Form::kAbsent) continue;
    const auto& [values, offsets, validity] = *place++;
    ColumnView& view = views_[i];
    view.validity = validity ? reinterpret_cast<const std::uint8_t*>(bytes + *validity) : nullptr;
    if (supplies_[i].form == Form::kIndexes) {
      view.indexes = numbers_at(values);
    } else {
      view.values = bytes + values;
      view.offsets = offsets ? numbers_at(*offsets) : nullptr;
    }
  }
  return true;
}

void RowGroup::select_rows() {
  rows_ = std::span(all_rows()).first(batch_.rows);
  for (const Predicate& predicate : query_.where) {
    const ColumnView& view = views_[predicate.column];
    const std::size_t width = columnar_width(predicate.kind);
    if (supplies_[predicate.column].form == Form::kAbsent) {
      if (!predicate.passes(cell_at(view, width, 0))) rows_ = {};
      continue;
    }
    std::uint32_t* const kept = filtered_.room_for(kMostBatchRows);
    std::size_t count = 0;
    for (const std::uint32_t row : rows_) {
      kept[count] = row;
      count += static_cast<std::size_t>(predicate.passes(cell_at(view, width, row)));
    }
    rows_ = {kept, count};
  }
}

void RowGroup::check_nulls() const {
  for (std::size_t i = 0; i < query_.fields; ++i) {
    if (views_[i].validity == nullptr || query_.row.children[i].nullable) continue;
    const auto null =
        std::ranges::find_if(rows_, [&](std::uint32_t row) { return views_[i].is_null(row); });
    if (null == rows_.end()) continue;
    throw IoError(
        fmt::format("cannot {}: in its row {}, column {} has a null; read it into a std::optional",
                    action_, rows_before_batch_ + *null + 1, field_name(query_.row, i)));
  }
}

ColumnBatch RowGroup::next() {
  while (receive_batch()) {
    select_rows();
    check_nulls();
    if (!rows_.empty()) return {views_, rows_, batch_.longest_row + given_bytes_};
    if (task_ != nullptr) task_->check_cancelled();
  }
  return {};
}

void RowGroup::trace_to_rows(Trace& trace) const {
  trace.place = fmt::format("{}, row group at offset {}, {}", file_.path(), start_,
                            describe_positions(trace, "row", trace.first + 1, trace.last + 1));
}

std::unique_ptr<ColumnBatches> open_row_group(const Compute& compute) {
  OpenSplit split = open_split(compute);
  return std::make_unique<RowGroup>(&compute.task(), ServedFile(split.path, std::move(split.file)),
                                    split.start, compute.arguments<TableQuery>(),
                                    decoded<ListedSplit>(compute.split()).given,
                                    compute.task().slot_bytes() / 8);
}

}  // namespace iskra::detail
