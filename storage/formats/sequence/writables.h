// Hadoop's serialization, and what the reader and the writer of SequenceFiles share.
#pragma once

#include <iskra/detail/storage/schema.h>

namespace iskra::detail {

inline constexpr std::string_view kSequenceMagic = "SEQ\x06";
inline constexpr std::string_view kSyncEscape = "\xFF\xFF\xFF\xFF";
inline constexpr std::size_t kSyncBytes = 16;
// Between the markers of a file without blocks. It is also the least size of a split.
inline constexpr std::int64_t kSyncInterval = 102'400;

template <class T>
T read_big_endian(Reader& in) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(in.read<T>());
  std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <class T>
void write_big_endian(Writer& out, T value) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  std::ranges::reverse(bytes);
  out.write_bytes({bytes.data(), bytes.size()});
}

// Hadoop's integers of variable length, and its Text, which follows one.
std::int64_t read_vlong(Reader& in);
void write_vlong(Writer& out, std::uint64_t value);
void write_hadoop_text(Writer& out, std::string_view text);

struct Writable {
  std::string_view name;  // Within org.apache.hadoop.io.
  ColumnKind kind;
  bool variable = false;  // An integer of variable length.

  // The one that a column is saved as, or nothing.
  static const Writable* of(const Column& column);
  // The one of this Java class. Throws IoError unless it can be read as `column`.
  static const Writable& named(std::string_view java_class, const Column& column);

  [[nodiscard]] std::string java_class() const;

  // From all of `bytes` to the encoding of a `wanted`. Throws ParseError.
  void read(std::string_view bytes, ColumnKind wanted, Writer& out) const;
  void write(Reader& in, Writer& out) const;
};

std::string codec_class(Compression compression);
// Throws IoError for one that cannot be read.
Compression codec_named(std::string_view java_class);

}  // namespace iskra::detail
