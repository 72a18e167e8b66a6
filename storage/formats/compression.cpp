// Files that are compressed as a whole, such as part-00000.gz, as wrappers around a ReadableFile or
// a PartFile. compression_libraries.cpp has the Coders that do the work.
#include "storage/formats/compression.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/strings.h"
#include "storage/formats/open_split.h"

namespace iskra::detail {
namespace {

constexpr std::array<std::pair<std::string_view, Compression>, 5> kEndings{{
    {".gz", Compression::kGzip},
    {".bz2", Compression::kBzip2},
    {".zst", Compression::kZstd},
    {".zstd", Compression::kZstd},
    {".deflate", Compression::kDeflate},
}};

class DecompressedFile final : public ReadableFile {
 public:
  DecompressedFile(std::unique_ptr<ReadableFile> file, std::string path, Compression compression)
      : file_(std::move(file)),
        path_(std::move(path)),
        cursor_(*file_, 0),
        compression_(compression),
        coder_(make_decompressor(compression)) {}

  // This is the compressed size, since the other is not known before the whole file has been read.
  [[nodiscard]] std::int64_t size() const override { return file_->size(); }

  // A compressed stream cannot seek. A read that goes back starts again from the front, and one
  // that jumps ahead returns no bytes.
  std::size_t read_at(std::int64_t offset, std::span<char> into) const override {
    if (offset < offset_) restart_at(offset);
    if (offset != offset_) return 0;
    std::span<char> room = into;
    while (!room.empty() && !(between_streams_ && cursor_.peek(1).empty())) step(room);
    offset_ += room.data() - into.data();
    return into.size() - room.size();
  }

 private:
  void restart_at(std::int64_t offset) const {
    cursor_.seek(0);
    coder_ = make_decompressor(compression_);
    offset_ = 0;
    between_streams_ = true;
    for (std::string skipped; offset_ < offset;) {
      skipped.resize(std::min<std::size_t>(offset - offset_, kBatchBytes));
      if (read_at(offset_, skipped) == 0) return;
    }
  }

  void step(std::span<char>& room) const {
    std::string_view in = cursor_.peek(1);
    const std::size_t offered = in.size();
    const std::size_t room_before = room.size();
    try {
      between_streams_ = coder_->step(in, room, false);
    } catch (const ParseError& error) {
      if (between_streams_ && cursor_.offset() != 0) {
        throw IoError(
            fmt::format("{} has a stream that ends at offset {}, and what follows is no "
                        "whole stream: {}",
                        path_, cursor_.offset(), error.what()));
      }
      throw IoError(fmt::format("{} is damaged, or not what its name says, near offset {}: {}",
                                path_, cursor_.offset() + offered - in.size(), error.what()));
    }
    cursor_.skip(offered - in.size());
    if (!between_streams_ && offered == 0 && room.size() == room_before) {
      throw IoError(fmt::format("{} is cut short at offset {}", path_, cursor_.offset()));
    }
  }

  std::unique_ptr<ReadableFile> file_;
  std::string path_;
  mutable FileCursor cursor_;
  Compression compression_;
  mutable std::unique_ptr<Coder> coder_;
  mutable std::int64_t offset_ = 0;
  mutable bool between_streams_ = true;
};

class CompressedPart final : public PartFile {
 public:
  CompressedPart(std::unique_ptr<PartFile> file, Compression compression)
      : file_(std::move(file)), coder_(make_compressor(compression)) {}

  void write(std::string_view bytes) override { pass_on(bytes, false); }
  void close() override {
    pass_on({}, true);
    file_->close();
  }

 private:
  void pass_on(std::string_view bytes, bool last) {
    packed_.clear();
    coder_->run(bytes, packed_, last);
    file_->write({packed_.data(), packed_.size()});
  }

  std::unique_ptr<PartFile> file_;
  std::unique_ptr<Coder> coder_;
  Buffer<char> packed_;
};

}  // namespace

Compression compression_of(const std::string& path) {
  const std::string name = lower_case(path);
  for (const auto& [ending, compression] : kEndings) {
    if (name.ends_with(ending)) return compression;
  }
  for (const char* ending : {".xz", ".lz4", ".lzo", ".snappy", ".zip"}) {
    if (!name.ends_with(ending)) continue;
    throw IoError(fmt::format(
        "{} is compressed as {}, which cannot be read; use gzip, bzip2 or zstd", path, ending + 1));
  }
  return Compression::kNone;
}

std::string extension_of(Compression compression) {
  for (const auto& [ending, kind] : kEndings) {
    if (kind == compression) return std::string(ending);
  }
  return {};
}

std::unique_ptr<ReadableFile> decompressed(std::unique_ptr<ReadableFile> file, std::string path,
                                           Compression compression) {
  if (file->size() == 0) return file;  // It has no stream, and so no content.
  return std::make_unique<DecompressedFile>(std::move(file), std::move(path), compression);
}

std::unique_ptr<PartFile> compressed(std::unique_ptr<PartFile> file, Compression compression) {
  if (compression == Compression::kNone) return file;
  return std::make_unique<CompressedPart>(std::move(file), compression);
}

}  // namespace iskra::detail
