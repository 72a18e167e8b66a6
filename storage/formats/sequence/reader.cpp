// Reads Hadoop's SequenceFile, version 6. The header and each sync marker start a section of the
// file, which belongs to the split in which it starts. A section holds either single records or one
// SequenceFile block, in which many records are compressed together.
#include <fmt/core.h>
#include <iskra/detail/storage/operators.h>
#include <iskra/error.h>

#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"
#include "storage/formats/open_split.h"
#include "storage/formats/sequence/writables.h"

namespace iskra::detail {
namespace {

class SequenceReader final : public RecordReader {
 public:
  explicit SequenceReader(const Compute& compute)
      : pair_(compute.arguments<RowArguments>().row),
        split_(open_split(compute)),
        cursor_(*split_.file, 0),
        most_bytes_(compute.task().slot_bytes() / 4) {
    if (!cursor_.peek(kSequenceMagic.size()).starts_with(kSequenceMagic)) {
      throw IoError(split_.path + " is not a SequenceFile of version 6");
    }
    naming_damage([&] { read_header(); });
    if (split_.start > cursor_.offset()) find_marker();
    ended_ = cursor_.offset() >= split_.end();
  }

 private:
  // One of the four parts of a SequenceFile block, decompressed. In order, they hold the lengths of
  // the keys, the keys, the lengths of the values, and the values.
  struct BlockPart {
    Buffer<char> bytes;
    Reader in{{}};
  };

  // Calls `read`, and turns a ParseError into an IoError that names the file and the offset.
  template <class Read>
  auto naming_damage(Read read) -> decltype(read()) {
    try {
      return read();
    } catch (const ParseError& error) {
      throw IoError(fmt::format("{} is damaged near offset {}: {}", split_.path, cursor_.offset(),
                                error.what()));
    }
  }

  std::string_view take(std::int64_t size) {
    if (size < 0) throw ParseError("a length is negative");
    if (size > split_.file->size() - cursor_.offset()) throw ParseError("it is cut short");
    if (std::cmp_greater(size, most_bytes_)) {
      throw ParseError(fmt::format("{} bytes in one piece are more than a task can hold", size));
    }
    const std::string_view bytes = Reader(cursor_.peek(size)).read_bytes(size);
    cursor_.skip(bytes.size());
    return bytes;
  }

  std::int32_t take_int() {
    Reader in(take(sizeof(std::int32_t)));
    return read_big_endian<std::int32_t>(in);
  }

  std::int64_t take_vlong() {
    const std::string_view bytes = cursor_.peek(1 + sizeof(std::int64_t));
    Reader in(bytes);
    const std::int64_t value = read_vlong(in);
    cursor_.skip(bytes.size() - in.rest().size());
    return value;
  }

  std::string_view take_sized() { return take(take_vlong()); }

  void read_header() {
    cursor_.skip(kSequenceMagic.size());
    const std::string key_class(take_sized());
    const std::string value_class(take_sized());
    const bool is_compressed = take(1)[0] != 0;
    in_blocks_ = take(1)[0] != 0 && is_compressed;
    const std::string codec(is_compressed ? take_sized() : "");
    for (std::int64_t texts = std::int64_t{2} * take_int(); texts > 0; --texts) take_sized();
    marker_ = std::string(kSyncEscape).append(take(kSyncBytes));
    try {
      key_ = &Writable::named(key_class, pair_.children[0]);
      value_ = &Writable::named(value_class, pair_.children[1]);
      if (is_compressed) coder_ = make_decompressor(codec_named(codec));
    } catch (const IoError& error) {
      throw IoError(fmt::format("cannot read {}: {}", split_.path, error.what()));
    }
  }

  // Moves to the split's first sync marker. If it has none, the cursor ends at or past its end.
  void find_marker() {
    cursor_.seek(split_.start);
    while (cursor_.offset() < split_.end()) {
      const std::string_view bytes = cursor_.peek(marker_.size());
      if (bytes.size() < marker_.size()) return cursor_.seek(split_.end());
      const std::size_t found = bytes.find(marker_);
      if (found != std::string_view::npos) return cursor_.skip(found);
      cursor_.skip(bytes.size() - marker_.size() + 1);
    }
  }

  // Skips the sync markers at the cursor. Returns false if no more records of this split follow.
  bool pass_markers() {
    while (!ended_ && cursor_.peek(kSyncEscape.size()).starts_with(kSyncEscape)) {
      ended_ = cursor_.offset() >= split_.end();
      if (take(std::ssize(marker_)) != marker_) throw ParseError("a sync marker does not match");
      // The record count that starts a SequenceFile block may look like the start of a marker.
      if (in_blocks_) break;
    }
    return !ended_ && !cursor_.peek(1).empty();
  }

  std::string_view unpack(std::string_view packed, Buffer<char>& bytes) {
    bytes.clear();
    if (!packed.empty()) coder_->run(packed, bytes, true, most_bytes_);
    return {bytes.data(), bytes.size()};
  }

  bool read_block() {
    const std::int64_t start = cursor_.offset();
    for (const BlockPart& part : block_) {
      if (!part.in.empty()) throw ParseError("a block holds more than it says");
    }
    if (!pass_markers()) return false;
    if (cursor_.offset() == start) throw ParseError("a sync marker is missing");
    left_in_block_ = take_vlong();
    for (BlockPart& part : block_) part.in = Reader(unpack(take_sized(), part.bytes));
    return true;
  }

  bool read_from_block(Writer& out) {
    while (left_in_block_ == 0) {
      if (!read_block()) return false;
    }
    --left_in_block_;
    key_->read(block_[1].in.read_bytes(read_vlong(block_[0].in)), pair_.children[0].kind, out);
    value_->read(block_[3].in.read_bytes(read_vlong(block_[2].in)), pair_.children[1].kind, out);
    return true;
  }

  // Reads a record of a file that has no SequenceFile blocks.
  bool read_alone(Writer& out) {
    if (!pass_markers()) return false;
    const std::int32_t size = take_int();
    const std::int32_t key_size = take_int();
    Reader record(take(size));
    key_->read(record.read_bytes(key_size), pair_.children[0].kind, out);
    value_->read(coder_ ? unpack(record.rest(), block_[3].bytes) : record.rest(),
                 pair_.children[1].kind, out);
    return true;
  }

  bool read_record(Writer& out) override {
    return naming_damage([&] { return in_blocks_ ? read_from_block(out) : read_alone(out); });
  }

  Column pair_;
  OpenSplit split_;
  FileCursor cursor_;
  std::size_t most_bytes_;
  const Writable* key_ = nullptr;
  const Writable* value_ = nullptr;
  std::unique_ptr<Coder> coder_;
  std::string marker_;
  bool in_blocks_ = false;
  bool ended_ = false;
  std::array<BlockPart, 4> block_;
  std::int64_t left_in_block_ = 0;
};

}  // namespace

StreamPtr read_sequence_file(const Compute& compute) {
  return std::make_unique<SequenceReader>(compute);
}

}  // namespace iskra::detail
