// Hadoop's serialization, and what the reader and the writer of SequenceFiles share.
#pragma once

#include <iskra/formats.h>

#include <iskra/detail/storage/schema.h>

namespace iskra::detail {

inline constexpr std::string_view kSequenceMagic = "SEQ\x06";
inline constexpr std::string_view kSyncEscape = "\xFF\xFF\xFF\xFF";
inline constexpr std::size_t kSyncBytes = 16;
// The bytes between the sync markers of a file without SequenceFile blocks. It is also the least
// size of a split.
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

// Hadoop's variable-length integer, and its Text, which is such an integer and that many bytes.
std::int64_t read_vlong(Reader& in);
void write_vlong(Writer& out, std::uint64_t value);
void write_hadoop_text(Writer& out, std::string_view text);

// One of the Writable classes that Iskra knows. All of them are constants in one table.
struct Writable {
  std::string_view name;  // Within org.apache.hadoop.io.
  ColumnKind kind;
  bool variable = false;  // An integer of variable length.

  // The Writable that a column is saved as, or null if the column cannot be saved.
  static const Writable* of(const Column& column);
  // The Writable of this Java class. Throws IoError if it is unknown, or cannot be read as
  // `column`.
  static const Writable& named(std::string_view java_class, const Column& column);

  [[nodiscard]] std::string java_class() const;

  // Converts `bytes`, which must be exactly one Writable, to an encoded value of the kind `wanted`.
  // Throws ParseError.
  void read(std::string_view bytes, ColumnKind wanted, Writer& out) const;
  // Converts the next encoded value of `in` to a Writable.
  void write(Reader& in, Writer& out) const;
};

// The Java class of Hadoop's codec for a compression.
std::string codec_class(Compression compression);
// The compression of a Hadoop codec. Throws IoError for a codec that Iskra cannot read.
Compression codec_named(std::string_view java_class);

}  // namespace iskra::detail
