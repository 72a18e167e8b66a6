// Object files, Iskra's own format for records of any type: stored frames, and then an index of
// their sizes, by which the file can be split. docs/formats.md gives the layout.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include "engine/frame.h"
#include "storage/formats/arguments.h"
#include "storage/formats/open_split.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kMagic = "ISKRAOBJ";
constexpr std::uint32_t kVersion = 1;
constexpr std::int64_t kHeadBytes = kMagic.size() + sizeof kVersion;
constexpr std::int64_t kTailBytes = sizeof(std::uint32_t) + kMagic.size();

// The index at the end of a file: the records' type, and the size of each stored frame.
using Index = std::pair<std::string, std::vector<std::uint32_t>>;

// Gives the frames of one split. A stored frame belongs to the split in which it starts.
class ObjectReader final : public Stream {
 public:
  explicit ObjectReader(const Compute& compute)
      : split_(open_split(compute)), cursor_(*split_.file, 0) {
    check_head();
    const std::string wanted = compute.arguments<ObjectFileArguments>().type;
    auto [type, sizes] = read_index();
    if (type != wanted) {
      throw IoError(fmt::format("{} holds records of the type {}, and is read as {}", split_.path,
                                type, wanted));
    }
    sizes_ = std::move(sizes);
    while (next_ < sizes_.size() && offset_ < split_.start) offset_ += sizes_[next_++];
  }

  RawBatch next() override {
    if (next_ == sizes_.size() || offset_ >= split_.end()) return {};
    const std::string_view frame = read_frame(offset_, sizes_[next_]);
    offset_ += sizes_[next_++];
    return as_frame(frame);
  }

 private:
  [[noreturn]] void throw_cut() const {
    throw IoError(fmt::format("{} is cut short or damaged: it has no index that fits its {} bytes",
                              split_.path, split_.file->size()));
  }

  std::string_view read(std::int64_t offset, std::int64_t size) {
    if (offset < 0 || size > split_.file->size() - offset) throw_cut();
    cursor_.seek(offset);
    const std::string_view bytes = cursor_.peek(size).substr(0, size);
    if (std::ssize(bytes) < size) throw_cut();
    return bytes;
  }

  std::string_view read_frame(std::int64_t offset, std::int64_t size) {
    if (const auto content = try_decode_frame(read(offset, size), scratch_)) return *content;
    throw_damaged(fmt::format("{} at offset {}", split_.path, offset));
  }

  void check_head() {
    if (!cursor_.peek(kMagic.size()).starts_with(kMagic)) {
      throw IoError(split_.path + " is not an object file of Iskra");
    }
    const auto version = decoded<std::uint32_t>(read(kMagic.size(), sizeof kVersion));
    if (version == kVersion) return;
    throw IoError(
        fmt::format("{} has format version {}, which needs a later Iskra", split_.path, version));
  }

  Index read_index() {
    const std::int64_t end = split_.file->size() - kTailBytes;
    Reader tail(read(end, kTailBytes));
    const auto size = tail.read<std::uint32_t>();
    if (tail.rest() != kMagic) throw_cut();
    auto index = decoded<Index>(read_frame(end - size, size));
    std::int64_t frames_end = kHeadBytes;
    for (const std::uint32_t frame_size : index.second) frames_end += frame_size;
    if (frames_end != end - size) throw_cut();
    return index;
  }

  OpenSplit split_;
  FileCursor cursor_;
  Buffer<char> scratch_;
  std::vector<std::uint32_t> sizes_;
  std::size_t next_ = 0;
  std::int64_t offset_ = kHeadBytes;
};

}  // namespace

StreamPtr read_object_file(const Compute& compute) {
  return std::make_unique<ObjectReader>(compute);
}

void write_object_file(PartToWrite part) {
  FrameEncoder frame_encoder(true);
  Buffer<char> stored;
  const auto write_frame = [&](std::string_view frame) {
    stored.clear();
    frame_encoder.encode(frame, stored);
    part.file.write({stored.data(), stored.size()});
    return static_cast<std::uint32_t>(stored.size());
  };
  Index index{decoded<ObjectFileArguments>(part.arguments).type, {}};
  part.file.write(std::string(kMagic) + encoded(kVersion));
  for (std::span<char> frame; !(frame = part.frames.next()).empty();) {
    index.second.push_back(write_frame(as_text(frame)));
  }
  part.file.write(encoded(write_frame(encoded(index))).append(kMagic));
}

}  // namespace iskra::detail
