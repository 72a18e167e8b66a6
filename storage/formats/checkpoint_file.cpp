// A checkpoint's part file is a magic word and a version, then stored frames, each after its size,
// and last a size of zero.
#include "storage/formats/checkpoint_file.h"

#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>
#include <iskra/input_format.h>

#include "engine/frame.h"
#include "storage/formats/arguments.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kMagic = "ISKRACKP";
constexpr std::uint32_t kVersion = 1;

// The stored frames of a checkpoint file. Their checksums are checked by decode_stored_frames().
class StoredFrames final : public Stream {
 public:
  explicit StoredFrames(const std::string& path) : path_(path), file_(path), size_(file_.size()) {
    if (read(kMagic.size()) != kMagic) throw IoError(path + " is not a checkpoint");
    if (const std::uint32_t version = read_number(); version != kVersion) {
      throw IoError(
          fmt::format("{} has format version {}, which needs a later Iskra", path, version));
    }
  }

  RawBatch next() override {
    const std::uint32_t size = read_number();
    if (size == 0 && offset_ != size_) throw IoError(path_ + " is damaged: it ends too early");
    return as_frame(read(size));
  }

 private:
  std::uint32_t read_number() { return decoded<std::uint32_t>(read(sizeof(std::uint32_t))); }

  std::string_view read(std::size_t count) {
    const auto wanted = static_cast<std::int64_t>(count);
    if (wanted > size_ - offset_ ||
        file_.read_at(offset_, {bytes_.room_for(count), count}) < count) {
      throw IoError(path_ + " is cut short");
    }
    offset_ += wanted;
    return {bytes_.data(), count};
  }

  std::string path_;
  InputFile file_;
  std::int64_t size_;
  std::int64_t offset_ = 0;
  Buffer<char> bytes_;
};

}  // namespace

void write_checkpoint_file(StreamPtr frames, PartFile& file) {
  file.write(std::string(kMagic) + encoded(kVersion));
  FrameEncoder frame_encoder(true);
  Buffer<char> stored;
  for (RawBatch frame = frames->next(); frame.size != 0; frame = frames->next()) {
    stored.clear();
    frame_encoder.encode_with_size(as_text(frame), stored);
    file.write({stored.data(), stored.size()});
  }
  file.write(encoded(std::uint32_t{0}));
  file.close();
}

StreamPtr read_checkpoint_file(const std::string& path) {
  return decode_stored_frames(std::make_unique<StoredFrames>(path), path);
}

StreamPtr write_checkpoint(const Compute& compute) {
  const auto arguments = compute.arguments<CheckpointWriteArguments>();
  const std::unique_ptr<PartFile> file = create_task_part(compute.task(), arguments.staging);
  const auto encode = function_at<Adapter>(arguments.encode);
  write_checkpoint_file(encode(compute.task(), compute.open(0)), *file);
  return nullptr;
}

StreamPtr read_checkpoint(const Compute& compute) {
  const auto decode = function_at<Adapter>(compute.arguments<CheckpointReadArguments>().decode);
  return decode(compute.task(), read_checkpoint_file(std::string(compute.split())));
}

}  // namespace iskra::detail
