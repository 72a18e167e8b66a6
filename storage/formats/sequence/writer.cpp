// Writes Hadoop's SequenceFile, version 6: uncompressed, with each value compressed, or in
// compressed SequenceFile blocks. reader.cpp describes the sections and the parts of those.
#include <iskra/detail/record/key.h>
#include <iskra/detail/storage/operators.h>

#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"
#include "storage/formats/sequence/writables.h"

namespace iskra::detail {
namespace {

class SequenceWriter {
 public:
  // Hadoop draws the sync marker at random. A hash of the first records is as unlikely to occur in
  // the data, and lets every attempt of a task write the same bytes.
  SequenceWriter(const SequenceWriteArguments& arguments, PartFile& file,
                 std::string_view first_records)
      : file_(file) {
    const auto& [pair, compression, by_record] = arguments;
    key_ = Writable::of(pair.children[0]);
    value_ = Writable::of(pair.children[1]);
    if (compression != Compression::kNone) coder_ = make_compressor(compression);
    in_blocks_ = !by_record && coder_;
    const std::string half = encoded(hash_bytes(first_records));
    marker_ = half + encoded(hash_bytes(half));

    out_.write_bytes(kSequenceMagic);
    write_hadoop_text(out_, key_->java_class());
    write_hadoop_text(out_, value_->java_class());
    out_.write(coder_ != nullptr);
    out_.write(in_blocks_);
    if (coder_) write_hadoop_text(out_, codec_class(compression));
    out_.write(std::int32_t{0});  // No metadata.
    out_.write_bytes(marker_);
  }

  void write_record(Reader& in) {
    const std::size_t keys_before = keys_.size();
    const std::size_t values_before = values_.size();
    key_->write(in, keys_);
    value_->write(in, values_);
    if (!in_blocks_) return write_alone();
    write_vlong(key_sizes_, keys_.size() - keys_before);
    write_vlong(value_sizes_, values_.size() - values_before);
    if (++count_ + keys_.size() + values_.size() >= kBlockBytes) write_block();
  }

  void finish() {
    if (count_ > 0) write_block();
    file_.write(out_.bytes());
  }

 private:
  static constexpr std::size_t kBlockBytes = 1'000'000;

  std::string_view packed(std::string_view bytes) {
    packed_.clear();
    coder_->run(bytes, packed_);
    return {packed_.data(), packed_.size()};
  }

  void start_section() {
    file_.write(out_.bytes());
    out_.clear();
    out_.write_bytes(kSyncEscape);
    out_.write_bytes(marker_);
  }

  void write_alone() {
    if (out_.size() >= std::size_t{kSyncInterval}) start_section();
    const std::string_view value = coder_ ? packed(values_.bytes()) : values_.bytes();
    write_big_endian(out_, static_cast<std::int32_t>(keys_.size() + value.size()));
    write_big_endian(out_, static_cast<std::int32_t>(keys_.size()));
    out_.write_bytes(keys_.bytes());
    out_.write_bytes(value);
    keys_.clear();
    values_.clear();
  }

  void write_block() {
    start_section();
    write_vlong(out_, std::exchange(count_, 0));
    for (Writer* part : {&key_sizes_, &keys_, &value_sizes_, &values_}) {
      write_hadoop_text(out_, packed(part->bytes()));
      part->clear();
    }
  }

  PartFile& file_;
  const Writable* key_;
  const Writable* value_;
  std::unique_ptr<Coder> coder_;
  bool in_blocks_;
  std::string marker_;
  std::size_t count_ = 0;
  Writer key_sizes_;
  Writer keys_;
  Writer value_sizes_;
  Writer values_;
  Buffer<char> packed_;
  Writer out_;  // The current section.
};

}  // namespace

void write_sequence_file(PartToWrite part) {
  SequenceWriter writer(decoded<SequenceWriteArguments>(part.arguments), part.file,
                        as_text(part.frames.peek()));
  for (std::span<char> frame; !(frame = part.frames.next()).empty();) {
    for (Reader in(as_text(frame)); !in.empty();) writer.write_record(in);
  }
  writer.finish();
}

}  // namespace iskra::detail
