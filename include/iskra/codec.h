// How records become bytes, for shuffles, caches and results. Numbers, enums, strings, times,
// standard containers, pairs, tuples, optionals, variants and ISKRA_RECORD structs are serializable
// as they are. For any other type, specialise Codec:
//
//   template <> struct iskra::Codec<Money> {
//     static void encode(iskra::Writer& out, const Money& m) { out.write(m.cents()); }
//     static Money decode(iskra::Reader& in) { return Money(in.read<std::int64_t>()); }
//   };
//
// Any thread may use this header, on the driver or in a task, but a Writer or a Reader is for one
// thread at a time. Tasks call a Codec from many threads at once.
#pragma once

#include <iskra/detail/record/buffer.h>
#include <iskra/detail/record/copy_text.h>
#include <iskra/detail/record/traits.h>

#include <bit>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>

namespace iskra {

static_assert(std::endian::native == std::endian::little, "Iskra needs a little-endian machine");

// Says how a T becomes bytes and back. Specialise it to make a type serializable that ISKRA_RECORD
// does not suit. A specialisation has `static void encode(Writer&, const T&)` and `static T
// decode(Reader&)`, which must read exactly what encode wrote. It may also have `static void
// decode_into(Reader&, T&)`, which reuses the memory of an existing value.
//
// An encoding must have at least one byte. Two keys are the same key when their encodings are
// equal, unless the type has an == and a std::hash of its own.
template <class T>
struct Codec {};

class Reader;

namespace detail {

// Throws the ParseError for bytes that are not the encoding of the value that is being read.
[[noreturn]] void throw_malformed();

// Whether Codec is specialised for T itself. The types of its parts are not looked at.
template <class T>
concept HasCodec = requires(Reader& in) { Codec<T>::decode(in); };

// The test with which `contains` searches a type for a part that has no Codec.
template <class T>
using NoCodecTest = std::bool_constant<!HasCodec<T>>;

// The test with which `contains` searches a type for an unordered container.
template <class T>
using UnorderedTest = std::bool_constant<IsUnordered<T>>;

// Whether T and all its parts, at any depth, have a Codec.
template <class T>
inline constexpr bool kSerializable = !contains<NoCodecTest, T>();

// Stops the compilation, with advice, unless T is serializable. It returns whether T is, so that a
// caller can skip code that would only add more errors.
template <class T>
constexpr bool check_serializable() {
  static_assert(kSerializable<T>,
                "Iskra: this type cannot be serialized. Use numbers, std::string (not const "
                "char*), standard containers, pairs, tuples, optionals and variants; give a struct "
                "ISKRA_RECORD(Type, fields...); or specialise iskra::Codec<T>.");
  return kSerializable<T>;
}

// Stops the compilation, with advice, unless T can be a key: it must be serializable and hold no
// unordered container. It returns whether T can.
template <class T>
constexpr bool check_hashable() {
  constexpr bool kStable = !contains<UnorderedTest, T>();
  static_assert(kStable,
                "Iskra: this type cannot be hashed, so it cannot be a key: equal unordered "
                "containers have different bytes. Use std::set or std::map.");
  return check_serializable<T>() && kStable;
}

// Whether T is encoded by one of the Codecs in this header, and not by a user's.
template <class T>
concept HasStandardCodec = std::is_same_v<typename Codec<T>::Encodes, T>;

// Whether T is a number, or a pair of numbers without padding. A vector holds such elements as
// their bytes in memory, even if one is an enum with a Codec of its own.
template <class T>
inline constexpr bool kIsPlainNumbers = IsNumber<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;
template <class A, class B>
inline constexpr bool kIsPlainNumbers<std::pair<A, B>> =
    kIsPlainNumbers<A> && kIsPlainNumbers<B> && sizeof(std::pair<A, B>) == sizeof(A) + sizeof(B);

// The test with which `contains` searches a type for a floating-point number.
template <class T>
using FloatTest = std::is_floating_point<T>;

// Returns the number with 0.0 for either zero and one NaN for every NaN, so that equal keys get
// equal bytes. It looks at the bits, because -ffast-math lets a compiler assume that there is no
// NaN.
template <std::floating_point T>
T canonical(T value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const auto bits = std::bit_cast<Bits>(value);
    const Bits magnitude = bits << 1 >> 1;
    if (magnitude > std::bit_cast<Bits>(Limits::infinity())) return Limits::quiet_NaN();
    return std::bit_cast<T>(magnitude == 0 ? magnitude : bits);
  } else {
    return value != value ? Limits::quiet_NaN() : value == 0 ? T{0} : value;
  }
}

struct KeyEncoding;

// Whether T is made of numbers and strings alone, in pairs, tuples, records and optionals. The size
// of its encoding is then quick to bound, so that room is made once for the whole of it. Its Codec
// has `bound(value)`, and `put(to, value)`, which returns the end and may overwrite kCopySlack
// bytes past it.
template <class T>
concept IsFlat = HasStandardCodec<T> && Codec<T>::kFlat;

// Whether the bytes of a T in memory are exactly its encoding, so that it can be copied whole.
template <class T>
concept IsItsEncoding = kIsPlainNumbers<T> && IsFlat<T>;

inline constexpr std::size_t kLongestSize = 10;

// Writes a count at `to`, and returns its end.
[[gnu::always_inline]] inline char* put_size(char* to, std::uint64_t size) {
  for (; size >= 0x80; size >>= 7) *to++ = static_cast<char>(size | 0x80);
  *to++ = static_cast<char>(size);
  return to;
}

template <class T>
[[gnu::always_inline]] inline std::size_t flat_bound(const T& value) {
  return Codec<T>::bound(value);
}
template <class T>
[[gnu::always_inline]] inline char* put_flat(char* to, const T& value) {
  return Codec<T>::put(to, value);
}

}  // namespace detail

// A growing buffer of bytes, to which a Codec's encode appends. A Reader reads them back.
class Writer {
 public:
  // Appends the encoding of `value`. It does not compile unless T is serializable.
  template <class T>
  void write(const T& value) {
    if constexpr (detail::check_serializable<detail::Plain<T>>()) Codec<T>::encode(*this, value);
  }

  // Appends `bytes` as they are, without their length. Reader::read_bytes reads them back.
  void write_bytes(std::string_view bytes) {
    char* const to = bytes_.room_for(bytes.size());
    bytes_.extend_to(to + bytes.size());
    detail::copy_bytes(to, bytes.data(), bytes.size());
  }

  // Appends a count in 1 to 10 bytes, and in one byte if it is below 128. Reader::read_size reads
  // it back.
  void write_size(std::uint64_t size) {
    bytes_.extend_to(detail::put_size(bytes_.room_for(detail::kLongestSize), size));
  }

  // Returns all that was written. The view is valid until the Writer is changed or destroyed.
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  // Returns the number of bytes that were written.
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  // Forgets what was written, and keeps the memory for the next use.
  void clear() { bytes_.clear(); }

  // Forgets all but the first `size` bytes, which must have been written.
  void truncate(std::size_t size) { bytes_.extend_to(bytes_.data() + size); }

 private:
  friend struct detail::KeyEncoding;
  template <class T>
  friend struct Codec;

  // Appends the encoding of a value for which IsFlat holds, with one check for room.
  template <class T>
  [[gnu::always_inline]] void write_flat(const T& value) {
    char* const to = bytes_.room_for(detail::flat_bound(value) + detail::kCopySlack);
    bytes_.extend_to(detail::put_flat(to, value));
  }

  detail::Buffer<char> bytes_;

  // Whether floating-point numbers are made canonical as they are written; see KeyEncoding.
  bool is_canonical_ = false;
};

// Switches a Writer to encoding keys, in which floating-point numbers are made canonical so that
// equal keys get equal bytes. The switch is in the Writer so that it also holds for the numbers
// that a user's Codec writes.
struct detail::KeyEncoding {
  // Empties the Writer, and sets whether it makes floating-point numbers canonical from now on.
  static void start(Writer& out, bool is_canonical) {
    out.clear();
    out.is_canonical_ = is_canonical;
  }

  // Returns whether the Writer makes floating-point numbers canonical.
  static bool is_canonical(const Writer& out) { return out.is_canonical_; }

  // Returns whether the numbers in a T may be copied to this Writer as they are. They may not if
  // some are floating-point numbers that the Writer has to make canonical.
  template <class T>
  static bool takes_bytes_of(const Writer& out) {
    if constexpr (contains<FloatTest, T>()) return !out.is_canonical_;
    return true;
  }
};

// Reads, from front to back, the bytes that a Writer wrote. A Codec's decode gets one. It does not
// own the bytes, and each read throws ParseError if they end too early.
class Reader {
 public:
  // Starts at the first of `bytes`, which must outlive the Reader and any view that it returns.
  explicit Reader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  // Decodes and returns the next value, which must have been written as a T: the bytes do not say
  // their type. Throws ParseError if they end too early or cannot be a T.
  template <class T>
  T read() {
    if constexpr (detail::check_serializable<T>()) {
      return Codec<T>::decode(*this);
    } else {
      detail::throw_malformed();
    }
  }

  // Decodes the next value into `value`, and reuses its memory if Codec<T> has a decode_into.
  // Throws ParseError if the bytes end too early or cannot be a T.
  template <class T>
  void read_into(T& value) {
    if constexpr (requires { Codec<T>::decode_into(*this, value); }) {
      Codec<T>::decode_into(*this, value);
    } else {
      value = read<T>();
    }
  }

  // Returns the next `size` bytes as a view, without copying them. Throws ParseError if fewer are
  // left.
  std::string_view read_bytes(std::size_t size) {
    if (size > remaining()) [[unlikely]] {
      detail::throw_malformed();
    }
    return {std::exchange(at_, at_ + size), size};
  }

  // Returns the next count, as Writer::write_size wrote it. Throws ParseError if it is cut short or
  // takes more than 10 bytes.
  [[gnu::always_inline]] std::uint64_t read_size() {
    std::uint64_t size = static_cast<unsigned char>(read_bytes(1)[0]);
    if (size < 0x80) [[likely]]
      return size;
    const auto [whole, end] = read_long_size(at_ - 1, end_);
    at_ = end;
    return whole;
  }

  // Returns the bytes that have not been read yet, and leaves them unread.
  [[nodiscard]] std::string_view rest() const { return {at_, remaining()}; }

  // Returns whether every byte has been read.
  [[nodiscard]] bool empty() const { return at_ == end_; }

 private:
  // Returns the count that starts at `at`, and its end.
  static std::pair<std::uint64_t, const char*> read_long_size(const char* at, const char* end);

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - at_); }

  const char* at_;
  const char* end_;
};

// Encodes a number, an enum or a bool as its bytes in memory.
template <detail::IsNumber T>
struct Codec<T> {
  // The size of the encoding. It leaves out the six bytes of padding in an x87 long double, which
  // must not reach an output.
  static constexpr std::size_t kSize =
      std::is_floating_point_v<T> && std::numeric_limits<T>::digits == 64 ? 10 : sizeof(T);

  using Encodes = T;
  static constexpr bool kFlat = true;
  static std::size_t bound(T /*value*/) { return kSize; }
  static char* put(char* to, T value) {
    std::memcpy(to, &value, kSize);
    return to + kSize;
  }

  static void encode(Writer& out, T value) {
    if constexpr (std::is_floating_point_v<T>) {
      if (detail::KeyEncoding::is_canonical(out)) [[unlikely]]
        value = detail::canonical(value);
    }
    out.write_bytes({reinterpret_cast<const char*>(&value), kSize});
  }
  static T decode(Reader& in) {
    const char* const bytes = in.read_bytes(kSize).data();
    if constexpr (std::is_same_v<T, bool>) return *bytes != 0;
    T value{};
    std::memcpy(&value, bytes, kSize);
    return value;
  }
};

// Encodes std::monostate as a zero byte, because no encoding may be empty.
template <>
struct Codec<std::monostate> {
  using Encodes = std::monostate;
  static constexpr bool kFlat = true;
  static std::size_t bound(std::monostate /*nothing*/) { return 1; }
  static char* put(char* to, std::monostate /*nothing*/) { return detail::put_flat(to, false); }

  static void encode(Writer& out, std::monostate /*nothing*/) { out.write(false); }
  static std::monostate decode(Reader& in) {
    in.read_bytes(1);
    return {};
  }
};

// Encodes a duration as its count of ticks.
template <class Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;

  using Encodes = Duration;
  static constexpr bool kFlat = detail::IsFlat<Rep> && std::is_integral_v<Rep>;
  static std::size_t bound(Duration /*value*/) { return sizeof(Rep); }
  static char* put(char* to, Duration value) { return detail::put_flat(to, value.count()); }

  static void encode(Writer& out, Duration value) { out.write(value.count()); }
  static Duration decode(Reader& in) { return Duration(in.read<Rep>()); }
};

// Encodes a time point as its count of ticks since its clock's epoch.
template <class Clock, class Duration>
struct Codec<std::chrono::time_point<Clock, Duration>> {
  using Time = std::chrono::time_point<Clock, Duration>;

  using Encodes = Time;
  static constexpr bool kFlat = detail::IsFlat<Duration>;
  static std::size_t bound(Time value) { return detail::flat_bound(value.time_since_epoch()); }
  static char* put(char* to, Time value) { return detail::put_flat(to, value.time_since_epoch()); }

  static void encode(Writer& out, Time value) { out.write(value.time_since_epoch()); }
  static Time decode(Reader& in) { return Time(in.read<Duration>()); }
};

// Encodes a string or a view as its length and then its bytes. A decoded std::string_view points
// into the Reader's bytes.
template <detail::IsText T>
struct Codec<T> {
  using Encodes = T;
  static constexpr bool kFlat = true;
  static std::size_t bound(std::string_view text) { return detail::kLongestSize + text.size(); }
  [[gnu::always_inline]] static char* put(char* to, std::string_view text) {
    to = detail::put_size(to, text.size());
    detail::copy_with_slack(to, text);
    return to + text.size();
  }

  static void encode(Writer& out, std::string_view text) { out.write_flat(text); }
  static T decode(Reader& in) { return detail::copy_of<T>(in.read_bytes(in.read_size())); }
  [[gnu::always_inline]] static void decode_into(Reader& in, T& text) {
    detail::overwrite(text, in.read_bytes(in.read_size()));
  }
};

// Encodes a pair, a tuple or an ISKRA_RECORD struct as its fields in order, without padding.
template <detail::HasFields T>
struct Codec<T> {
  // Whether T is the empty tuple, which is written as a zero byte because no encoding may be empty.
  static constexpr bool kEmpty = std::is_same_v<T, std::tuple<>>;

  using Encodes = T;
  static constexpr bool kFlat = !kEmpty && []<class... Field>(detail::TypeList<Field...>) {
    return (detail::IsFlat<Field> && ...);
  }(detail::parts_of<T>());
  [[gnu::always_inline]] static std::size_t bound(const T& value) {
    return detail::with_fields(
        value, [](const auto&... field) { return (detail::flat_bound(field) + ...); });
  }
  [[gnu::flatten]] static char* put(char* to, const T& value) {
    if constexpr (detail::IsItsEncoding<T>) {
      return static_cast<char*>(std::memcpy(to, static_cast<const void*>(&value), sizeof value)) +
             sizeof value;
    }
    detail::with_fields(value,
                        [&](const auto&... field) { ((to = detail::put_flat(to, field)), ...); });
    return to;
  }

  static void encode(Writer& out, const T& value) {
    if constexpr (kEmpty) out.write(std::monostate{});
    if constexpr (kFlat) {
      if (detail::KeyEncoding::takes_bytes_of<T>(out)) [[likely]]
        return out.write_flat(value);
    }
    detail::with_fields(value, [&](const auto&... field) { (out.write(field), ...); });
  }
  static T decode(Reader& in) {
    if constexpr (detail::IsRecord<T> || kEmpty) {
      T value{};
      decode_into(in, value);
      return value;
    } else {
      return [&]<class... Field>(detail::TypeList<Field...>) {
        return T{in.read<Field>()...};  // Braces read from left to right.
      }(detail::parts_of<T>());
    }
  }
  static void decode_into(Reader& in, T& value) {
    if constexpr (kEmpty) in.read<std::monostate>();
    detail::with_fields(value, [&](auto&... field) { (in.read_into(field), ...); });
  }
};

// Encodes an optional as a zero byte, or as the byte 1 and then its value.
template <class T>
struct Codec<std::optional<T>> {
  using Encodes = std::optional<T>;
  static constexpr bool kFlat = detail::IsFlat<T>;
  static std::size_t bound(const std::optional<T>& value) {
    return 1 + (value ? detail::flat_bound(*value) : 0);
  }
  static char* put(char* to, const std::optional<T>& value) {
    to = detail::put_flat(to, value.has_value());
    return value ? detail::put_flat(to, *value) : to;
  }

  static void encode(Writer& out, const std::optional<T>& value) {
    out.write(value.has_value());
    if (value) out.write(*value);
  }
  static std::optional<T> decode(Reader& in) {
    if (!in.read<bool>()) return std::nullopt;
    return std::optional<T>(std::in_place, in.read<T>());
  }
};

// Encodes a variant as the index of its alternative and then the value.
template <class... A>
struct Codec<std::variant<A...>> {
  using Variant = std::variant<A...>;
  using Encodes = Variant;
  static constexpr bool kFlat = false;

  static void encode(Writer& out, const Variant& value) {
    out.write_size(value.index());
    std::visit([&](const auto& held) { out.write(held); }, value);
  }
  static Variant decode(Reader& in) { return decode_from<0>(in, in.read_size()); }

  // Decodes the alternative numbered `index`, which it looks for from Index upwards. Throws
  // ParseError if the variant has no such alternative.
  template <std::size_t Index>
  static Variant decode_from(Reader& in, std::uint64_t index) {
    if constexpr (Index == sizeof...(A)) {
      detail::throw_malformed();
    } else {
      if (index != Index) return decode_from<Index + 1>(in, index);
      return Variant(std::in_place_index<Index>,
                     in.read<std::variant_alternative_t<Index, Variant>>());
    }
  }
};

// Encodes a container as its number of elements and then each element.
template <detail::IsSequence T>
struct Codec<T> {
  using Element = detail::Plain<typename T::value_type>;
  using Encodes = T;
  static constexpr bool kFlat = false;

  // Whether the elements lie side by side and are encoded as they are, so that one copy moves all.
  static constexpr bool kAsBytes = detail::kIsPlainNumbers<Element> && requires(T& c) { c.data(); };

  static void encode(Writer& out, const T& elements) {
    out.write_size(elements.size());
    if constexpr (kAsBytes) {
      if (detail::KeyEncoding::takes_bytes_of<Element>(out)) [[likely]] {
        return out.write_bytes(
            {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)});
      }
    }
    for (const typename T::value_type& element : elements) out.write(element);
  }
  static T decode(Reader& in) {
    T elements{};
    decode_into(in, elements);
    return elements;
  }
  static void decode_into(Reader& in, T& elements) {
    const std::uint64_t size = in.read_size();
    if (size > in.rest().size()) detail::throw_malformed();
    if constexpr (detail::IsArray<T>) {
      if (size != elements.size()) detail::throw_malformed();
    }
    if constexpr (kAsBytes) {
      const std::string_view bytes = in.read_bytes(size * sizeof(Element));
      if constexpr (!detail::IsArray<T>) elements.resize(size);
      detail::copy_bytes(reinterpret_cast<char*>(elements.data()), bytes.data(), bytes.size());
    } else if constexpr (detail::IsArray<T>) {
      for (Element& element : elements) in.read_into(element);
    } else {
      elements.clear();
      if constexpr (detail::kIsInstance<T, std::vector>) elements.reserve(size);
      for (std::uint64_t i = 0; i < size; ++i) elements.insert(elements.end(), in.read<Element>());
    }
  }
};

namespace detail {

// Returns the encoding of `value` as a string.
template <class T>
std::string encoded(const T& value) {
  Writer out;
  out.write(value);
  return std::string(out.bytes());
}

// Returns the T whose encoding starts `bytes`. Throws ParseError if there is none.
template <class T>
T decoded(std::string_view bytes) {
  return Reader(bytes).read<T>();
}

// Returns `record` with a std::string in place of each view, so that it borrows nothing. A record
// without views is simply moved or copied.
template <class T>
Owned<Plain<T>> own(T&& record) {
  using Result = Owned<Plain<T>>;
  if constexpr (!kHasView<Plain<T>>) {
    return std::forward<T>(record);
  } else if constexpr (IsPair<Result>) {
    // NOLINTNEXTLINE(bugprone-use-after-move): each field is taken once.
    return Result(own(std::forward<T>(record).first), own(std::forward<T>(record).second));
  } else if constexpr (IsText<Result>) {
    return copy_of(record);
  } else {
    return decoded<Result>(encoded(record));
  }
}

}  // namespace detail
}  // namespace iskra
