#include "storage/connector/parquet/column_sources.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <fmt/core.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include "storage/connector/parquet/conversions.h"
#include "storage/connector/parquet/spark_times.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

// The most rows of varying size that are decoded into one of Arrow's arrays.
constexpr std::size_t kMostArrayRows = 1024;

[[noreturn]] void throw_short_column() {
  throw IoError("a column has fewer values than its row group has rows");
}

// Sets a bit for each row for which `is_valid(row)`.
template <class IsValid>
void write_validity(std::size_t rows, const IsValid& is_valid, BatchRoom& room,
                    ColumnPlace& place) {
  auto* const bits = room.take<std::uint8_t>((rows + 7) / 8, place.validity);
  std::fill_n(bits, (rows + 7) / 8, 0);
  for (std::size_t row = 0; row < rows; ++row) {
    bits[row / 8] |= static_cast<int>(is_valid(row)) << (row % 8);
  }
}

// Parquet's definition levels for a run of rows of a flat column, in which 0 marks a null.
class Levels {
 public:
  // Parquet stores no value for a null. This moves the `count` values that were read to their rows.
  template <class T>
  void spread(T* values, std::size_t count, std::size_t rows) const {
    for (std::size_t end = rows; end > count; --end) {
      if (is_valid(end - 1) && count == 0) throw_short_column();
      values[end - 1] = is_valid(end - 1) ? values[--count] : T{};
    }
  }

  [[nodiscard]] bool is_valid(std::size_t row) const { return levels_[row] != 0; }
  std::int16_t* room_for(std::size_t rows) { return levels_.room_for(rows); }

 private:
  Buffer<std::int16_t> levels_;
};

// Values of a fixed size, or indexes into a dictionary, that are decoded in place.
template <class T>
class DirectSource : public ColumnSource {
 public:
  [[nodiscard]] std::size_t bytes_per_row() const final { return sizeof(T); }

  ColumnPlace write(std::size_t rows, BatchRoom& room) override {
    ColumnPlace place;
    T* const values = room.take<T>(rows, place.values);
    std::int16_t* const levels = levels_.room_for(rows);
    std::size_t count = 0;
    for (std::size_t done = 0; done < rows;) {
      std::int64_t found = 0;
      const std::int64_t step =
          decode(static_cast<std::int64_t>(rows - done), levels + done, values + count, found);
      if (step <= 0) throw_short_column();
      done += step;
      count += found;
    }
    if (count == rows) return place;
    levels_.spread(values, count, rows);
    write_validity(rows, [&](std::size_t row) { return levels_.is_valid(row); }, room, place);
    return place;
  }

 private:
  // As Parquet's ReadBatch, which stops at the end of a page.
  virtual std::int64_t decode(std::int64_t rows, std::int16_t* levels, T* values,
                              std::int64_t& found) = 0;

  Levels levels_;
};

template <class Physical>
class NumberSource final : public DirectSource<typename Physical::c_type> {
 public:
  explicit NumberSource(const std::shared_ptr<parquet::ColumnReader>& reader)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(reader)) {}

 private:
  std::int64_t decode(std::int64_t rows, std::int16_t* levels, typename Physical::c_type* values,
                      std::int64_t& found) override {
    return reader_->ReadBatch(rows, levels, nullptr, values, &found);
  }

  std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
};

std::string_view text_of(const parquet::ByteArray& value) {
  return {reinterpret_cast<const char*>(value.ptr), value.len};
}

// Strings of which all pages use the dictionary.
class DictionarySource final : public DirectSource<std::int32_t> {
 public:
  DictionarySource(std::shared_ptr<parquet::ByteArrayReader> reader,
                   std::span<const parquet::ByteArray> dictionary)
      : reader_(std::move(reader)), dictionary_(dictionary) {
    for (const parquet::ByteArray& value : dictionary) longest_ = std::max(longest_, value.len);
  }

  // Whether the engine should get a copy of the dictionary. It sizes its batches of records by the
  // longest value, so that must be short.
  [[nodiscard]] bool is_small() const {
    constexpr std::size_t kLongestValue = 1024;
    constexpr std::size_t kMostBytes = std::size_t{4} << 20;
    return longest_ <= kLongestValue && dictionary_.size() * (longest_ + 1) <= kMostBytes;
  }

  [[nodiscard]] ColumnSupply supply() const override {
    ColumnSupply supply{ColumnSupply::Form::kIndexes, {0}};
    for (const parquet::ByteArray& value : dictionary_) {
      supply.dictionary += text_of(value);
      supply.dictionary_offsets.push_back(supply.dictionary.size());
    }
    return supply;
  }

  ColumnPlace write(std::size_t rows, BatchRoom& room) override {
    room.note_longest_value(longest_);
    return DirectSource::write(rows, room);
  }

 private:
  std::int64_t decode(std::int64_t rows, std::int16_t* levels, std::int32_t* indexes,
                      std::int64_t& found) override {
    const std::int64_t step =
        reader_->ReadBatchWithDictionary(rows, levels, nullptr, indexes, &found, nullptr, nullptr);
    const auto size = static_cast<std::uint32_t>(dictionary_.size());
    unsigned outside = 0;
    for (const std::uint32_t index : std::span(indexes, found)) outside |= index >= size ? 1 : 0;
    if (outside != 0) throw IoError("an index lies outside its dictionary");
    return step;
  }

  std::shared_ptr<parquet::ByteArrayReader> reader_;
  std::span<const parquet::ByteArray> dictionary_;  // It lives as long as the reader.
  std::uint32_t longest_ = 0;
};

// The base of the columns whose values vary in size. It keeps views of the values that have been
// decoded, and copies as many into a batch as fit.
class VaryingSource : public ColumnSource {
 public:
  [[nodiscard]] std::size_t bytes_per_row() const final { return sizeof(std::uint32_t); }
  [[nodiscard]] bool has_text() const final { return true; }

  std::size_t prepare(std::size_t most, std::size_t most_text) final {
    if (pending_.empty()) {
      cells_.clear();
      decode(most, cells_);
      if (cells_.empty()) throw_short_column();
      pending_ = {cells_.data(), cells_.size()};
    }
    most = std::min(most, pending_.size());
    std::size_t rows = 0;
    for (std::size_t bytes = 0; rows < most; ++rows) {
      bytes += size_of(pending_[rows]);
      if (bytes > most_text) break;
    }
    return std::max<std::size_t>(rows, 1);
  }

  [[nodiscard]] std::size_t text_bytes(std::size_t rows) const final {
    std::size_t bytes = 0;
    for (const Cell& cell : pending_.first(rows)) bytes += size_of(cell);
    return bytes;
  }

  ColumnPlace write(std::size_t rows, BatchRoom& room) final {
    ColumnPlace place;
    auto* const offsets = room.take<std::uint32_t>(rows + 1, place.offsets);
    char* const text = room.take<char>(text_bytes(rows), place.values);
    const std::span cells = pending_.first(rows);
    pending_ = pending_.subspan(rows);
    std::size_t longest = 0;
    bool has_null = false;
    offsets[0] = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::string_view value = cells[row].value_or(std::string_view());
      copy_bytes(text + offsets[row], value.data(), value.size());
      offsets[row + 1] = offsets[row] + value.size();
      longest = std::max(longest, value.size());
      has_null |= !cells[row];
    }
    room.note_longest_value(longest);
    if (has_null) {
      write_validity(rows, [&](std::size_t row) { return cells[row].has_value(); }, room, place);
    }
    return place;
  }

 private:
  static std::size_t size_of(const Cell& cell) { return cell ? cell->size() : 0; }

  // Adds up to `most` values, which must stay valid until the next call.
  virtual void decode(std::size_t most, Buffer<Cell>& cells) = 0;

  Buffer<Cell> cells_;
  std::span<const Cell> pending_;
};

// Strings as Parquet's decoder gives them: views of its page or its dictionary. So however often a
// long one is repeated, no more is copied than a batch holds.
class StringSource final : public VaryingSource {
 public:
  explicit StringSource(std::shared_ptr<parquet::ByteArrayReader> reader)
      : reader_(std::move(reader)) {}

 private:
  void decode(std::size_t most, Buffer<Cell>& cells) override {
    std::int64_t found = 0;
    const parquet::ByteArray* value = values_.room_for(most);
    const std::int64_t rows = reader_->ReadBatch(
        static_cast<std::int64_t>(most), levels_.room_for(most), nullptr, values_.data(), &found);
    for (std::int64_t row = 0; row < rows; ++row) {
      cells.emplace_back(found == rows || levels_.is_valid(row) ? Cell(text_of(*value++)) : Cell());
    }
  }

  std::shared_ptr<parquet::ByteArrayReader> reader_;
  Levels levels_;
  Buffer<parquet::ByteArray> values_;
};

// One field of a row group, as Arrow's arrays.
class ArrowColumn {
 public:
  ArrowColumn(const ParquetFile& file, int group, const parquet::arrow::SchemaField& field)
      : reader_(file.reader()),
        name_(field.field->name()),
        times_(*reader_.parquet_reader(), group, leaves_of(field)),
        batches_(checked(reader_.GetRecordBatchReader({group}, leaves_of(field)))) {}

  [[nodiscard]] const std::string& name() const { return name_; }

  // Returns from one row to `most`.
  std::shared_ptr<arrow::Array> next(std::size_t most) {
    reader_.set_batch_size(static_cast<std::int64_t>(most));
    const std::shared_ptr<arrow::RecordBatch> batch = checked(batches_->Next());
    if (!batch || batch->num_rows() == 0) throw_short_column();
    return times_.corrected(batch->column(0));
  }

 private:
  parquet::arrow::FileReader& reader_;
  std::string name_;
  SparkTimes times_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

// Values of a fixed size that need a conversion.
class ConvertedSource final : public ColumnSource {
 public:
  ConvertedSource(const Column& column, ArrowColumn arrays)
      : column_(column), width_(columnar_width(column.kind)), arrays_(std::move(arrays)) {}

  [[nodiscard]] std::size_t bytes_per_row() const override { return width_; }

  std::size_t prepare(std::size_t most, std::size_t /*most_text*/) override {
    if (!pending_ || pending_->length() == 0) {
      pending_ = converted(column_, arrays_.next(most), arrays_.name());
    }
    return std::min<std::size_t>(most, pending_->length());
  }

  ColumnPlace write(std::size_t rows, BatchRoom& room) override {
    ColumnPlace place;
    char* const values = room.take<char>(rows * width_, place.values);
    const std::shared_ptr<arrow::Array> array = pending_->Slice(0, static_cast<std::int64_t>(rows));
    pending_ = pending_->Slice(array->length());
    if (column_.kind == ColumnKind::kBool) {
      const auto& bools = static_cast<const arrow::BooleanArray&>(*array);
      for (std::int64_t row = 0; row < bools.length(); ++row) {
        values[row] = static_cast<char>(bools.Value(row));
      }
    } else {
      std::copy_n(fixed_values(*array), rows * width_, values);
    }
    if (array->null_count() != 0) {
      const auto is_valid = [&](std::size_t row) {
        return array->IsValid(static_cast<std::int64_t>(row));
      };
      write_validity(rows, is_valid, room, place);
    }
    return place;
  }

 private:
  const Column& column_;
  std::size_t width_;
  ArrowColumn arrays_;
  std::shared_ptr<arrow::Array> pending_;
};

// Lists, maps and structs as their encoding, and strings that need a conversion.
class EncodedSource final : public VaryingSource {
 public:
  EncodedSource(Column column, ArrowColumn arrays)
      : column_(std::move(column)), arrays_(std::move(arrays)) {
    column_.nullable = true;  // The engine refuses a null, once it knows that the row is wanted.
  }

 private:
  // Nothing tells how large rows are before they are decoded. So the first run is one row, and each
  // next one grows by at most a factor of two, to what the sizes so far allow.
  void decode(std::size_t most, Buffer<Cell>& cells) override {
    const std::shared_ptr<arrow::Array> array = arrays_.next(std::min(most, run_));
    const ColumnEncoder encoder(column_, array, arrays_.name());
    encoded_.clear();
    for (std::int64_t row = 0; row < array->length(); ++row, ++rows_done_) {
      try {
        encoder.encode(row, encoded_);
      } catch (const ParseError& error) {
        throw ParseError(fmt::format("in its row {}, {}", rows_done_ + 1, error.what()));
      }
    }
    for (Reader in(encoded_.bytes()); !in.empty();) cells.emplace_back(read_cell(column_, in));
    const std::size_t fitting = kWindowBytes * cells.size() / encoded_.size() + 1;
    run_ = std::min({2 * run_, fitting, kMostArrayRows});
  }

  Column column_;
  ArrowColumn arrays_;
  Writer encoded_;
  std::size_t run_ = 1;
  std::int64_t rows_done_ = 0;
};

// A column of any type, of which only the nulls matter.
class NullsSource final : public VaryingSource {
 public:
  explicit NullsSource(ArrowColumn arrays) : arrays_(std::move(arrays)) {}

 private:
  void decode(std::size_t most, Buffer<Cell>& cells) override {
    const std::shared_ptr<arrow::Array> array = arrays_.next(std::min(most, kMostArrayRows));
    for (std::int64_t row = 0; row < array->length(); ++row) {
      cells.emplace_back(array->IsNull(row) ? Cell() : Cell(""));
    }
  }

  ArrowColumn arrays_;
};

// Arrow tells this only from the counts of pages by encoding, which DuckDB does not write.
bool lists_only_dictionary_encodings(const parquet::ColumnChunkMetaData& chunk) {
  using parquet::Encoding;
  const auto count = [&](Encoding::type encoding) {
    return std::ranges::count(chunk.encodings(), encoding);
  };
  const auto with_dictionary = count(Encoding::PLAIN_DICTIONARY) + count(Encoding::RLE_DICTIONARY);
  const auto of_levels = count(Encoding::RLE) + count(Encoding::BIT_PACKED);
  return with_dictionary != 0 && with_dictionary + of_levels == std::ssize(chunk.encodings());
}

std::unique_ptr<ColumnSource> open_strings(parquet::RowGroupReader& group, int leaf) {
  const auto reader = std::static_pointer_cast<parquet::ByteArrayReader>(
      group.ColumnWithExposeEncoding(leaf, parquet::ExposedEncoding::DICTIONARY));
  if (reader->GetExposedEncoding() == parquet::ExposedEncoding::DICTIONARY ||
      lists_only_dictionary_encodings(*group.metadata()->ColumnChunk(leaf))) {
    const parquet::ByteArray* values = nullptr;
    std::int32_t size = 0;
    std::int64_t none = 0;
    reader->ReadBatchWithDictionary(0, nullptr, nullptr, nullptr, &none, &values, &size);
    auto source = std::make_unique<DictionarySource>(reader, std::span(values, size));
    if (source->is_small()) return source;
  }
  return std::make_unique<StringSource>(reader);
}

// Returns null unless the column's values need no conversion.
std::unique_ptr<ColumnSource> open_direct(const ParquetFile& file, int index, const Column& column,
                                          const parquet::arrow::SchemaField& field) {
  if (!field.is_leaf() || is_nested(column.kind)) return nullptr;
  parquet::ParquetFileReader& whole = *file.reader().parquet_reader();
  const int leaf = field.column_index;
  const parquet::ColumnDescriptor& stored = *file.metadata().schema()->Column(leaf);
  if (stored.max_repetition_level() != 0 || !is_stored_as(column, *field.field->type()) ||
      SparkTimes(whole, index, {leaf}).has_work()) {
    return nullptr;
  }
  const std::shared_ptr<parquet::RowGroupReader> group = whole.RowGroup(index);
  const auto numbers = [&]<class Physical>(Physical) -> std::unique_ptr<ColumnSource> {
    if (columnar_width(column.kind) != sizeof(typename Physical::c_type)) return nullptr;
    return std::make_unique<NumberSource<Physical>>(group->Column(leaf));
  };
  switch (stored.physical_type()) {
      // clang-format off
    case parquet::Type::INT32: return numbers(parquet::Int32Type());
    case parquet::Type::INT64: return numbers(parquet::Int64Type());
    case parquet::Type::FLOAT: return numbers(parquet::FloatType());
    case parquet::Type::DOUBLE: return numbers(parquet::DoubleType());
    case parquet::Type::BYTE_ARRAY: return is_text(column.kind) ? open_strings(*group, leaf) : nullptr;
    default: return nullptr;
      // clang-format on
  }
}

}  // namespace

std::unique_ptr<ColumnSource> open_column(const ParquetFile& file, int group, std::size_t column) {
  const Column& wanted = file.row().children[column];
  const parquet::arrow::SchemaField& field = *file.field_of(column);
  if (std::unique_ptr<ColumnSource> direct = open_direct(file, group, wanted, field)) return direct;
  ArrowColumn arrays(file, group, field);
  if (file.wants_only_nulls(column)) return std::make_unique<NullsSource>(std::move(arrays));
  if (columnar_width(wanted.kind) == 0)
    return std::make_unique<EncodedSource>(wanted, std::move(arrays));
  return std::make_unique<ConvertedSource>(wanted, std::move(arrays));
}

}  // namespace iskra::detail::connector
