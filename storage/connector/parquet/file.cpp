#include "storage/connector/parquet/file.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/extension_type.h>
#include <arrow/io/interfaces.h>
#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <deque>
#include <mutex>

#include "storage/connector/parquet/conversions.h"
#include "storage/connector/requests.h"

namespace iskra::detail::connector {
namespace {

using Need = ParquetRequest::Need;

// An Arrow file that asks the engine for each range of bytes.
class EngineFile final : public arrow::io::RandomAccessFile {
 public:
  EngineFile(EngineLink& engine, std::int64_t size) : engine_(engine), size_(size) {}

  arrow::Result<std::int64_t> GetSize() override { return size_; }

  arrow::Result<std::int64_t> Read(std::int64_t length, void* into) override try {
    if (!holds(length) || !engine_.read(offset_, std::span(static_cast<char*>(into), length))) {
      return outside();
    }
    offset_ += length;
    return length;
  } catch (const ConnectorSocket::EndOfStream&) {
    return arrow::Status::Cancelled("the engine has gone");
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(std::int64_t length) override {
    if (!holds(length)) return outside();
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(length));
    ARROW_RETURN_NOT_OK(Read(length, buffer->mutable_data()));
    return buffer;
  }

  arrow::Status Seek(std::int64_t offset) override {
    offset_ = offset;
    return {};
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return offset_; }
  arrow::Status Close() override { return {}; }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  static arrow::Status outside() {
    return arrow::Status::Invalid("it refers to bytes past its end");
  }
  [[nodiscard]] bool holds(std::int64_t length) const {
    return offset_ >= 0 && length >= 0 && length <= size_ - offset_;
  }

  EngineLink& engine_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
};

// The footers of the last files that have several row groups. Each of those is a request, and a
// footer grows with their number, so parsing it for each would cost their square.
class RecentFooters {
 public:
  static RecentFooters& all() {
    static auto* const kFooters = new RecentFooters;
    return *kFooters;
  }

  std::shared_ptr<parquet::FileMetaData> find(const std::string& identity) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(footers_, identity, &Footer::first);
    return found == footers_.end() ? nullptr : found->second;
  }

  void add(const std::string& identity, std::shared_ptr<parquet::FileMetaData> footer) {
    constexpr std::size_t kMostKept = 4;
    if (footer->num_row_groups() < 2) return;
    const std::lock_guard lock(mutex_);
    footers_.emplace_back(identity, std::move(footer));
    if (footers_.size() > kMostKept) footers_.pop_front();
  }

 private:
  using Footer = std::pair<std::string, std::shared_ptr<parquet::FileMetaData>>;

  std::mutex mutex_;
  std::deque<Footer> footers_;
};

std::size_t count_leaves(const Column& column) {
  std::size_t count = column.children.empty() ? 1 : 0;
  for (const Column& child : column.children) count += count_leaves(child);
  return count;
}

}  // namespace

bool EngineLink::read(std::int64_t offset, std::span<char> into) {
  socket_.send(ConnectorMessage::kWant, encoded(ByteRange(offset, into.size())));
  for (;; ++released_) {
    const ConnectorSocket::Message message = socket_.receive(into);
    if (message.kind != ConnectorMessage::kReleaseWindow)
      return message.bytes.size() == into.size();
  }
}

void EngineLink::await_release() {
  socket_.receive();
  ++released_;
}

std::size_t EngineLink::take_window() {
  while (taken_ - released_ == kWindows) await_release();
  return taken_++ % kWindows;
}

void EngineLink::await_all_windows() {
  while (taken_ != released_) await_release();
}

ParquetFile::ParquetFile(EngineLink& engine, ParquetRequest request, std::size_t buffer_bytes)
    : request_(std::move(request)), fields_(request_.row.children.size()) {
  constexpr std::size_t kLargestBuffer = std::size_t{4} << 20;
  // deltalake stores an Arrow schema in which this extension has the wrong storage, and Arrow would
  // refuse the whole file. Parquet's own type UUID is recognised all the same.
  [[maybe_unused]] static const arrow::Status kForgotten =
      arrow::UnregisterExtensionType("arrow.uuid");
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.enable_buffered_stream();
  properties.set_buffer_size(static_cast<std::int64_t>(
      std::clamp(buffer_bytes / count_leaves(row()), kBatchBytes, kLargestBuffer)));
  parquet::ArrowReaderProperties as_arrow;
  as_arrow.set_pre_buffer(false);  // Pre-buffering would call EngineFile from other threads.
  as_arrow.set_arrow_extensions_enabled(true);  // Only then is a UUID told from other bytes.
  // Spark writes timestamps as INT96. Arrow's default unit for those is nanoseconds, in which any
  // before 1677 would overflow.
  as_arrow.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

  const auto known = RecentFooters::all().find(request_.identity);
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(std::make_shared<EngineFile>(engine, request_.size), properties, known));
  reader_ = checked(builder.properties(as_arrow)->Build());
  metadata_ = reader_->parquet_reader()->metadata();
  if (!known) RecentFooters::all().add(request_.identity, metadata_);
  match_columns();
}

// A file without rows may have any columns of any types, since pandas guesses them for an empty
// frame.
void ParquetFile::match_columns() {
  const auto& all = reader_->manifest().schema_fields;
  for (const auto& field : all) summary_.names.push_back(field.field->name());
  if (fields_.empty()) return;
  const bool has_rows = metadata_->num_rows() != 0;
  const bool goes_by_position = row().children.front().name.empty();
  if (goes_by_position && !has_rows) return add_column_paths(row(), "", summary_.present);
  if (goes_by_position && all.size() != fields_.size()) throw_other_width(all.size(), row());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (request_.needs.at(i) == Need::kNotRead) continue;
    const Column& column = row().children[i];
    const auto index = goes_by_position ? i : find_column(summary_.names, column.name);
    if (!index) {
      if (has_rows && request_.needs[i] == Need::kRequired)
        throw_no_column(summary_.names, column.name);
      continue;
    }
    fields_[i] = &all[*index];
    check_type(i);
  }
}

// Building an encoder for no rows checks the types, so a mismatch shows before any task runs.
void ParquetFile::check_type(std::size_t column) {
  const Column& wanted = row().children[column];
  const std::string path = field_name(row(), column);
  const arrow::Field& field = *fields_[column]->field;
  if (wants_only_nulls(column)) return add_column_paths(wanted, path, summary_.present);
  try {
    const arrow::Type::type id = field.type()->id();
    if (request_.needs[column] == Need::kCompared && is_text(wanted.kind) &&
        !is_stored_as(wanted, *field.type()) && id != arrow::Type::NA) {
      throw ParseError(
          fmt::format("column {} has the type {}, and where compares it with a string; give a "
                      "value of its type, or make it a field of the row",
                      field.name(), field.type()->ToString()));
    }
    ColumnEncoder(wanted, checked(arrow::MakeArrayOfNull(field.type(), 0)), field.name())
        .describe(path, summary_);
    if (metadata_->num_rows() == 0) summary_.time_units.clear();
  } catch (const ParseError&) {
    const bool may_be_null = wanted.nullable && has_only_nulls(*fields_[column]);
    if (metadata_->num_rows() != 0 && !may_be_null) throw;
    fields_[column] = nullptr;
    add_column_paths(wanted, path, summary_.present);
  }
}

// Writers guess the type of such a column too.
bool ParquetFile::has_only_nulls(const parquet::arrow::SchemaField& field) const {
  if (!field.is_leaf()) return false;
  for (int index = 0; index < metadata_->num_row_groups(); ++index) {
    const auto group = metadata_->RowGroup(index);
    const auto statistics = group->ColumnChunk(field.column_index)->statistics();
    const bool is_counted = statistics && statistics->HasNullCount();
    if (group->num_rows() != (is_counted ? statistics->null_count() : 0)) return false;
  }
  return true;
}

ByteRange ParquetFile::extent(int group) const {
  const auto columns = metadata_->RowGroup(group);
  std::int64_t start = INT64_MAX;
  std::uint64_t length = 0;
  for (int i = 0; i < columns->num_columns(); ++i) {
    const auto column = columns->ColumnChunk(i);
    start = std::min(start, column->data_page_offset());
    if (column->dictionary_page_offset() > 0) {
      start = std::min(start, column->dictionary_page_offset());
    }
    length += column->total_compressed_size();
  }
  if (start < 0 || start > request_.size) throw IoError("it refers to bytes past its end");
  return {start, std::min<std::uint64_t>(length, request_.size - start)};
}

std::vector<int> leaves_of(const parquet::arrow::SchemaField& field) {
  if (field.is_leaf()) return {field.column_index};
  std::vector<int> leaves;
  for (const auto& child : field.children)
    std::ranges::copy(leaves_of(child), std::back_inserter(leaves));
  return leaves;
}

}  // namespace iskra::detail::connector
