// The readers behind whole_text_files and binary_files, which make one record of each file, and
// behind binary_records, whose records have a fixed length.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include "storage/formats/compression.h"
#include "storage/formats/open_split.h"
#include "storage/table/listed_input.h"

namespace iskra::detail {
namespace {

std::string read_piece(const ReadableFile& file, const std::string& path, std::int64_t offset,
                       std::int64_t size) {
  std::string bytes(static_cast<std::size_t>(size), 0);
  if (file.read_at(offset, bytes) < bytes.size())
    throw IoError(path + " has shrunk while it was read");
  return bytes;
}

std::string read_whole(std::unique_ptr<ReadableFile> file, const std::string& path,
                       Compression compression, std::size_t most) {
  const auto check_size = [&](std::size_t size) {
    if (size <= most) return;
    throw IoError(fmt::format(
        "{} is larger than the {} MiB that a task can hold whole; read it with text_file or "
        "binary_records, or give each executor more memory",
        path, most >> 20));
  };
  check_size(static_cast<std::size_t>(file->size()));
  if (compression == Compression::kNone) return read_piece(*file, path, 0, file->size());
  file = decompressed(std::move(file), path, compression);
  std::string text;
  FileCursor cursor(*file, 0);
  for (std::string_view piece; !(piece = cursor.peek(1)).empty(); cursor.skip(piece.size())) {
    check_size(text.size() + piece.size());
    text += piece;
  }
  return text;
}

}  // namespace

Generator<std::pair<std::string, std::string>> read_whole_files(bool binary,
                                                                const Compute& compute) {
  const auto files = decoded<std::vector<ListedFile>>(compute.split());
  const std::size_t most = compute.task().slot_bytes() / 2;
  for (const auto& [path, version] : files) {
    const Compression compression = binary ? Compression::kNone : compression_of(path);
    std::pair whole(file_system_for(path).uri(path),
                    read_whole(open_listed(compute, path, version), path, compression, most));
    co_yield std::move(whole);
  }
}

Generator<std::string> read_fixed_records(std::int64_t record_length, const Compute& compute) {
  const OpenSplit split = open_split(compute);
  const std::int64_t piece = (std::int64_t{kBatchBytes} / record_length + 1) * record_length;
  for (std::int64_t done = 0; done < split.length; done += piece) {
    const std::string bytes = read_piece(*split.file, split.path, split.start + done,
                                         std::min(piece, split.length - done));
    for (std::size_t at = 0; at < bytes.size(); at += record_length)
      co_yield bytes.substr(at, record_length);
  }
}

}  // namespace iskra::detail
