// Converts between Hadoop's Writables and encoded records, and names Hadoop's compression codecs.
#include "storage/formats/sequence/writables.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "core/base/quote.h"
#include "storage/formats/columns.h"

namespace iskra::detail {
namespace {

constexpr std::array<Writable, 12> kWritables{{
    {"ByteWritable", ColumnKind::kInt8},
    {"ShortWritable", ColumnKind::kInt16},
    {"IntWritable", ColumnKind::kInt32},
    {"LongWritable", ColumnKind::kInt64},
    {"VIntWritable", ColumnKind::kInt32, true},
    {"VLongWritable", ColumnKind::kInt64, true},
    {"FloatWritable", ColumnKind::kFloat},
    {"DoubleWritable", ColumnKind::kDouble},
    {"BooleanWritable", ColumnKind::kBool},
    {"Text", ColumnKind::kString},
    {"BytesWritable", ColumnKind::kBytes},
    {"NullWritable", ColumnKind::kNothing},
}};

constexpr std::string_view kCodecPackage = "org.apache.hadoop.io.compress.";
constexpr std::array<std::pair<std::string_view, Compression>, 5> kCodecs{{
    {"DefaultCodec", Compression::kDeflate},
    {"DeflateCodec", Compression::kDeflate},
    {"GzipCodec", Compression::kGzip},
    {"BZip2Codec", Compression::kBzip2},
    {"ZStandardCodec", Compression::kZstd},
}};

// In Hadoop's variable-length integers, a first byte from kLeastInline up is the value itself. A
// lower one gives the count of the bytes that follow, and from kFirstNegative down the value is
// negative.
constexpr int kLeastInline = -112;
constexpr int kFirstNegative = -121;

bool holds_bytes(ColumnKind kind) {
  return kind == ColumnKind::kString || kind == ColumnKind::kBytes;
}

// Whether every value of the kind `from` can be read as the kind `to` without loss.
bool converts(ColumnKind from, ColumnKind to) {
  return from == to || (from < to && to <= ColumnKind::kInt64) ||
         (from == ColumnKind::kFloat && to == ColumnKind::kDouble) ||
         (holds_bytes(from) && holds_bytes(to));
}

}  // namespace

std::int64_t read_vlong(Reader& in) {
  const auto first = in.read<std::int8_t>();
  if (first >= kLeastInline) return first;
  const bool negative = first <= kFirstNegative;
  std::uint64_t value = 0;
  for (const char byte : in.read_bytes((negative ? kFirstNegative + 1 : kLeastInline) - first)) {
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return static_cast<std::int64_t>(negative ? ~value : value);
}

void write_vlong(Writer& out, std::uint64_t value) {
  if (value <= 127) return out.write(static_cast<char>(value));
  const int bytes = (static_cast<int>(std::bit_width(value)) + 7) / 8;
  out.write(static_cast<char>(kLeastInline - bytes));
  for (int i = bytes; i-- > 0;) out.write(static_cast<char>(value >> 8 * i));
}

void write_hadoop_text(Writer& out, std::string_view text) {
  write_vlong(out, text.size());
  out.write_bytes(text);
}

const Writable* Writable::of(const Column& column) {
  const auto* const found = std::ranges::find(kWritables, column.kind, &Writable::kind);
  return found == kWritables.end() || column.nullable ? nullptr : found;
}

const Writable& Writable::named(std::string_view java_class, const Column& column) {
  for (const Writable& writable : kWritables) {
    if (writable.java_class() != java_class) continue;
    if (converts(writable.kind, column.kind)) return writable;
    throw IoError(fmt::format("it holds {}, which is read as {}, and not as {}", writable.name,
                              kind_name(writable.kind), kind_name(column.kind)));
  }
  throw IoError(fmt::format("it holds {}, which only Java can read", quote(java_class)));
}

std::string Writable::java_class() const { return fmt::format("org.apache.hadoop.io.{}", name); }

void Writable::read(std::string_view bytes, ColumnKind wanted, Writer& out) const {
  Reader in(bytes);
  const auto write_as_wanted = [&](auto value) {
    with_number(wanted, [&]<class T>(T) { out.write(static_cast<T>(value)); });
  };
  if (variable) {
    write_as_wanted(read_vlong(in));
  } else if (is_number(kind)) {
    with_number(kind, [&]<class T>(T) { write_as_wanted(read_big_endian<T>(in)); });
  } else if (kind == ColumnKind::kString) {
    out.write(in.read_bytes(read_vlong(in)));
  } else if (kind == ColumnKind::kBytes) {
    out.write(in.read_bytes(read_big_endian<std::uint32_t>(in)));
  } else {
    out.write(kind == ColumnKind::kBool && in.read<bool>());
  }
  if (!in.empty()) throw_malformed();
}

void Writable::write(Reader& in, Writer& out) const {
  if (is_number(kind)) {
    with_number(kind, [&]<class T>(T) { write_big_endian(out, in.read<T>()); });
  } else if (kind == ColumnKind::kString) {
    write_hadoop_text(out, in.read<std::string_view>());
  } else if (kind == ColumnKind::kBytes) {
    const auto bytes = in.read<std::string_view>();
    write_big_endian(out, static_cast<std::uint32_t>(bytes.size()));
    out.write_bytes(bytes);
  } else if (const bool value = in.read<bool>(); kind == ColumnKind::kBool) {
    out.write(value);
  }
}

std::string codec_class(Compression compression) {
  const auto* const found =
      std::ranges::find_if(kCodecs, [&](const auto& codec) { return codec.second == compression; });
  return fmt::format("{}{}", kCodecPackage, found->first);
}

Compression codec_named(std::string_view java_class) {
  for (const auto& [name, compression] : kCodecs) {
    if (java_class == fmt::format("{}{}", kCodecPackage, name)) return compression;
  }
  throw IoError(
      fmt::format("it is compressed with {}; use deflate, gzip, bzip2 or zstd", quote(java_class)));
}

}  // namespace iskra::detail
