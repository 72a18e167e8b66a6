// Builds records from columns. Parquet reaches a task as batches of columns, and the loops here,
// which are compiled for the user's type, copy each column into its field.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/storage/schema.h>

namespace iskra::detail {

// One column of a batch. It points into memory that the batch's producer owns.
//
// The layout is Arrow's, with two exceptions: a bool takes a byte, and a list, a map or a struct
// lies there like a string, as its encoding. A date has 32 bits.
struct ColumnView {
  [[nodiscard]] bool is_null(std::uint32_t row) const {
    return validity != nullptr && (validity[row / 8] >> (row % 8) & 1) == 0;
  }
  [[nodiscard]] std::uint32_t position(std::uint32_t row) const {
    return indexes != nullptr ? indexes[row] : row;
  }
  [[nodiscard]] std::string_view text_at(std::uint32_t position) const {
    return {values + offsets[position], offsets[position + 1] - offsets[position]};
  }

  const char* values = nullptr;
  const std::uint32_t* offsets = nullptr;  // Of each value and of their end, if their sizes vary.
  const std::uint32_t* indexes =
      nullptr;  // If set, `values` is a dictionary that these point into.
  const std::uint8_t* validity = nullptr;  // If set, a bit for each row, which is 0 for a null.
};

struct ColumnBatch {
  std::span<const ColumnView> columns;  // One for each field of the record.
  std::span<const std::uint32_t> rows;  // Those that pass `where`. Only an optional's can be null.
  std::size_t longest_row = 0;          // No row has more bytes in its strings and containers.
};

class ColumnBatches {
 public:
  virtual ~ColumnBatches() = default;
  // The batch is valid until the next call. One without rows is the end.
  virtual ColumnBatch next() = 0;

  // How many rows come before the latest batch, whether they have passed `where` or not.
  [[nodiscard]] virtual std::int64_t rows_before_batch() const = 0;
  // Answers a trace whose positions count the rows in that way.
  virtual void trace_to_rows(Trace& trace) const = 0;
};

template <class Field>
[[gnu::always_inline]] inline void load_value(const ColumnView& column, std::uint32_t position,
                                              Field& field) {
  constexpr ColumnKind kKind = scalar_kind<Field>();
  if constexpr (IsText<Field>) {
    overwrite(field, column.text_at(position));
  } else if constexpr (kKind == ColumnKind::kBytes) {
    const std::span bytes = std::as_bytes(std::span(column.text_at(position)));
    field.assign(bytes.begin(), bytes.end());
  } else if constexpr (kKind == ColumnKind::kNothing) {
    Reader(column.text_at(position)).read_into(field);
  } else if constexpr (kKind == ColumnKind::kDate) {
    std::int32_t days = 0;
    load_value(column, position, days);
    field = Date(Date::duration(days));
  } else {
    std::memcpy(static_cast<void*>(&field), column.values + position * sizeof field, sizeof field);
  }
}

// Sets one field in each of a run of records. The field's place in the first record is `first`, and
// `stride` is the size of a record, so this is compiled once for each type of field.
template <class Field>
void load_column(const ColumnView column, std::span<const std::uint32_t> rows, Field& first,
                 std::size_t stride) {
  char* place = reinterpret_cast<char*>(&first);
  for (const std::uint32_t row : rows) {
    Field& field = *reinterpret_cast<Field*>(std::exchange(place, place + stride));
    if constexpr (IsOptional<Field>) {
      if (column.is_null(row)) {
        field.reset();
      } else {
        load_value(column, column.position(row), field ? *field : field.emplace());
      }
    } else {
      load_value(column, column.position(row), field);
    }
  }
}

// Overwrites as many `records` as there are `rows`, of which there must be one at least.
template <class T>
void load_records(std::span<const ColumnView> columns, std::span<const std::uint32_t> rows,
                  T* records) {
  auto column = columns.begin();
  with_fields(*records,
              [&](auto&... field) { (load_column(*column++, rows, field, sizeof(T)), ...); });
}

template <class T>
class ColumnStream final : public Stream {
 public:
  ColumnStream(const Task& task, std::unique_ptr<ColumnBatches> batches)
      : batches_(std::move(batches)), output_(task) {}

  RawBatch next() override {
    if (batch_.rows.empty()) batch_ = batches_->next();
    if (batch_.rows.empty()) return {};
    const std::size_t fitting = 4 * kBatchBytes / (batch_.longest_row + 1) + 1;
    const std::size_t count = std::min({output_.start(), batch_.rows.size(), fitting});
    Buffer<T>& records = output_.records();
    while (records.size() < count) records.emplace_back();
    given_rows_ = batch_.rows.first(count);
    load_records(batch_.columns, given_rows_, records.data());
    batch_.rows = batch_.rows.subspan(count);
    return output_.finish(count, count * batch_.longest_row);
  }

  Stream* trace(Trace& trace) override {
    trace.first = given_rows_[static_cast<std::size_t>(trace.first)];
    trace.last = given_rows_[static_cast<std::size_t>(trace.last)];
    trace.shift(batches_->rows_before_batch());
    batches_->trace_to_rows(trace);
    return nullptr;
  }

 private:
  std::unique_ptr<ColumnBatches> batches_;
  ColumnBatch batch_;
  std::span<const std::uint32_t> given_rows_;  // Those of `batch_` that were given last.
  ReusedOutput<T> output_;
};

// The columns of the row group that is the task's split.
std::unique_ptr<ColumnBatches> open_row_group(const Compute& compute);

template <class T>
StreamPtr read_parquet(const Compute& compute) {
  return make_new<ColumnStream<T>>(compute.task(), open_row_group(compute));
}

}  // namespace iskra::detail
