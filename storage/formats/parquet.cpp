// The engine's side of Parquet. To read, it sends the connector the bytes that it asks for, and
// gets frames back. To write, it sends frames, and gets the file's bytes back.
#include "storage/formats/parquet.h"

#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>

#include <map>

#include "storage/formats/arguments.h"
#include "storage/formats/open_split.h"
#include "storage/fs/parallel.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {
namespace {

// The share of a task's memory that the connector fills with a file's columns.
std::size_t buffer_bytes(const Task& task) { return task.slot_bytes() / 8; }

// Answers the connector's requests for ranges of the file until another message comes, and returns
// that message.
ConnectorSocket::Message serve_file(ConnectorRequest& request, const ReadableFile& file,
                                    Buffer<char>& bytes) {
  for (;;) {
    const ConnectorSocket::Message message = request.receive();
    if (message.kind != ConnectorMessage::kWant) return message;
    const auto [offset, length] = decoded<ByteRange>(message.bytes);
    const auto size = static_cast<std::size_t>(length);
    const std::size_t count = file.read_at(offset, {bytes.room_for(size), size});
    request.send(ConnectorMessage::kData, {bytes.data(), count});
  }
}

// The frames of the row group that is the task's split.
class RowGroup final : public Stream {
 public:
  explicit RowGroup(const Compute& compute)
      : split_(open_split(compute)),
        request_({fmt::format("read the row group at offset {} of {}", split_.start, split_.path)},
                 ConnectorMessage::kReadParquet, split_.file->size(),
                 compute.arguments<RowArguments>().row, split_.start,
                 buffer_bytes(compute.task())) {}

  RawBatch next() override { return as_frame(serve_file(request_, *split_.file, bytes_).bytes); }

 private:
  OpenSplit split_;
  ConnectorRequest request_;
  Buffer<char> bytes_;
};

// An int64 field gets a timestamp in the file's own unit, so the files must agree on that.
void check_one_unit(const std::vector<FileInfo>& files,
                    const std::vector<std::vector<TimeUnitOf>>& units) {
  std::map<std::string, std::pair<std::string, std::string>> first;  // A unit and its file.
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const auto& [field, unit] : units[index]) {
      const auto& [known, path] = first.try_emplace(field, unit, files[index].path).first->second;
      if (known == unit) continue;
      throw IoError(
          fmt::format("column {} counts {} in {} and {} in {}, so as an integer it would mix those "
                      "units; read it as iskra::Timestamp",
                      field, known, path, unit, files[index].path));
    }
  }
}

}  // namespace

std::vector<FileSplit> row_group_splits(const std::vector<FileInfo>& files, const Column& row) {
  std::vector<std::vector<ByteRange>> groups(files.size());
  std::vector<std::vector<TimeUnitOf>> units(files.size());
  in_parallel(files.size(), [&](std::size_t index) {
    retry_if_connector_lost([&] {
      const std::string& path = files[index].path;
      const std::unique_ptr<ReadableFile> file = open_file(path);
      ConnectorRequest request({"read " + path}, ConnectorMessage::kRowGroups, file->size(), row);
      Buffer<char> bytes;
      Reader answer(serve_file(request, *file, bytes).bytes);
      groups[index] = answer.read<std::vector<ByteRange>>();
      if (!groups[index].empty()) units[index] = answer.read<std::vector<TimeUnitOf>>();
    });
  });
  check_one_unit(files, units);
  std::vector<FileSplit> splits;
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const auto& [start, length] : groups[index])
      splits.push_back({files[index].path, start, length});
  }
  return splits;
}

StreamPtr read_parquet(const Compute& compute) { return std::make_unique<RowGroup>(compute); }

void write_parquet(PartToWrite part) {
  const auto [row, compression, row_group_bytes] = decoded<ParquetWriteArguments>(part.arguments);
  ConnectorRequest request({"write Parquet"}, ConnectorMessage::kWriteParquet, row, compression,
                           std::min(row_group_bytes, buffer_bytes(part.task)));
  const auto take_output = [&] {
    for (ConnectorSocket::Message message;
         (message = request.receive()).kind == ConnectorMessage::kData;) {
      part.file.write(message.bytes);
    }
  };
  // A frame is computed while the connector works on the one before.
  for (bool more = true; more;) {
    const std::string_view frame = as_text(part.frames.next());
    take_output();
    request.send(ConnectorMessage::kData, frame);
    more = !frame.empty();
  }
  take_output();
}

}  // namespace iskra::detail
