// Turns the encoding of a key into bytes that memcmp puts in the order of detail/record/order.h, so
// that a sort never has to decode a key.
//
//   a number          big-endian, with the sign bit flipped; see sort_prefix
//   a string          its bytes, with 0 as 1 1 and 1 as 1 2, and then a 0
//   fields            one after another
//   a variant         the index in four bytes, and the value
//   a container       1 and the element for each, and then a 0; likewise an optional
//   a Descending      the value's bytes, inverted
//
// The bytes of one key are never the start of another's. That is why fields can simply follow each
// other, and why inverting the bytes reverses the order.
#pragma once

#include <iskra/detail/record/order.h>

namespace iskra::detail {

// Whether Iskra knows both how a T is encoded and how it is ordered. `Seen` rules out a recursive
// record.
template <class T, class... Seen>
constexpr bool has_sort_bytes() {
  if constexpr ((std::is_same_v<T, Seen> || ...) || !HasStandardCodec<T>) {
    return false;
  } else if constexpr (OrderedByFields<T> || IsDescending<T> || IsOptional<T> || IsVariant<T> ||
                       IsSequence<T>) {
    return []<class... Part>(TypeList<Part...>) {
      return (has_sort_bytes<Part, T, Seen...>() && ...);
    }(parts_of<T>());
  } else {
    return kPrefixIsExact<T> || IsText<T> || std::is_same_v<T, std::monostate>;
  }
}

// Moves past the encoding of a T, and decodes it only if its Codec is a user's.
template <class T>
void skip_encoded(Reader& in) {  // NOLINT(misc-no-recursion): a record may be recursive.
  if constexpr (!HasStandardCodec<T> || std::is_same_v<T, std::tuple<>>) {
    in.read<T>();
  } else if constexpr (IsText<T>) {
    in.read<std::string_view>();
  } else if constexpr (HasFields<T>) {
    [&]<class... Field>(TypeList<Field...>) { (skip_encoded<Field>(in), ...); }(parts_of<T>());
  } else if constexpr (IsOptional<T>) {
    if (in.read<bool>()) skip_encoded<typename T::value_type>(in);
  } else if constexpr (IsSequence<T>) {
    using Element = typename Codec<T>::Element;
    if constexpr (Codec<T>::kAsBytes) {
      in.read_bytes(in.read_size() * sizeof(Element));
    } else {
      for (auto left = in.read_size(); left > 0; --left) skip_encoded<Element>(in);
    }
  } else {
    static_cast<void>(in.read<T>());
  }
}

void add_sort_text(Buffer<char>& out, std::string_view text);

// Appends the last `size` bytes of `number`, the most significant first.
inline void add_sort_number(Buffer<char>& out, std::uint64_t number, std::size_t size) {
  char* const to = out.room_for(sizeof number);
  number = __builtin_bswap64(number << (64 - 8 * size));
  std::memcpy(to, &number, sizeof number);
  out.extend_to(to + size);
}

// Reads the encoding of a T for which has_sort_bytes holds, and appends its bytes to `out`.
template <class T>
void add_sort_bytes(Reader& in, Buffer<char>& out) {
  if constexpr (IsText<T>) {
    add_sort_text(out, in.read<std::string_view>());
  } else if constexpr (std::is_integral_v<T>) {
    const std::uint64_t sign = std::uint64_t{std::is_signed_v<T>} << (8 * sizeof(T) - 1);
    add_sort_number(out, static_cast<std::uint64_t>(in.read<T>()) + sign, sizeof(T));
  } else if constexpr (kPrefixIsExact<T>) {
    add_sort_number(out, sort_prefix(in.read<T>()), sizeof(std::uint64_t));
  } else if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, std::tuple<>>) {
    in.read<T>();
  } else if constexpr (IsDescending<T>) {
    const std::size_t start = out.size();
    add_sort_bytes<decltype(T::value)>(in, out);
    for (char* byte = out.data() + start; byte != out.end(); ++byte)
      *byte = static_cast<char>(~*byte);
  } else if constexpr (HasFields<T>) {
    [&]<class... Field>(TypeList<Field...>) {
      (add_sort_bytes<Field>(in, out), ...);
    }(parts_of<T>());
  } else if constexpr (IsVariant<T>) {
    const std::uint64_t index = in.read_size();
    add_sort_number(out, index, sizeof(std::uint32_t));
    [&]<class... Kind>(TypeList<Kind...>) {
      std::uint64_t next = 0;
      ((next++ == index ? add_sort_bytes<Kind>(in, out) : void()), ...);
    }(parts_of<T>());
  } else {
    // An optional is encoded as a container of at most one element would be.
    for (auto left = in.read_size(); left > 0; --left) {
      add_sort_number(out, 1, 1);
      add_sort_bytes<Plain<typename T::value_type>>(in, out);
    }
    add_sort_number(out, 0, 1);
  }
}

}  // namespace iskra::detail
