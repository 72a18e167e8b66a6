// Copies short texts without calling memcpy. Their lengths vary at random, so its choice of a size
// class would be mispredicted most of the time.
#pragma once

#include <iskra/detail/record/short_text.h>

#include <string>

namespace iskra::detail {

// Copies `size` bytes between ranges that do not overlap. Up to 32 bytes, it uses a few moves of
// fixed size, which is faster than a call of memcpy.
[[gnu::always_inline]] inline void copy_bytes(char* to, const char* from, std::size_t size) {
  if (size > 16 && size <= 32) {
    std::memcpy(to, from, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size >= 8 && size <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4 && size < 8) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size > 32) {
    std::memcpy(to, from, size);
  } else if (size != 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

// Copies the bytes from `offset` to `offset + 16`, which must lie in the page of `from`.
[[gnu::always_inline]] inline void copy_lanes(char* to, const char* from, std::size_t offset) {
  const auto lanes = load_past_end<ByteLanes>(from + offset);
  std::memcpy(to + offset, &lanes, sizeof lanes);
}

inline constexpr std::size_t kCopySlack = 2 * sizeof(ByteLanes);

// Copies a text to a place that has room for kCopySlack more bytes, which it may overwrite.
[[gnu::always_inline]] inline void copy_with_slack(char* to, std::string_view text) {
  if (text.size() - 1 < kCopySlack && is_within_page(text.data(), kCopySlack)) {
    copy_lanes(to, text.data(), 0);
    copy_lanes(to, text.data(), sizeof(ByteLanes));
  } else if (!text.empty()) {
    std::memcpy(to, text.data(), text.size());
  }
}

// Makes `string` a copy of `text`, which must not lie inside it.
[[gnu::always_inline]] inline void overwrite(std::string& string, std::string_view text) {
#if defined(__GLIBCXX__) && _GLIBCXX_USE_CXX11_ABI
  // C++20 cannot resize a string without filling it. In this ABI a string is a pointer and then its
  // size, and it always has room for 15 characters and a null. It first grows to hold 30.
  constexpr std::size_t kLeastCapacity = 15;
  constexpr std::size_t kShort = 2 * kLeastCapacity;
  const std::size_t capacity = string.capacity();
  if (text.size() <= capacity) [[likely]] {
    char* const to = string.data();
    if (text.size() - 1 < kShort && is_within_page(text.data(), kCopySlack)) {
      copy_lanes(to, text.data(), 0);
      copy_lanes(to, text.data(), std::min(capacity, kShort) - kLeastCapacity);
    } else if (!text.empty()) {
      std::memcpy(to, text.data(), text.size());
    }
    to[text.size()] = '\0';
    reinterpret_cast<std::size_t*>(&string)[1] = text.size();
    return;
  }
#endif
  string.assign(text.data(), text.size());
}

// Points `view` at `text`, so that generic code can overwrite strings and views alike.
inline void overwrite(std::string_view& view, std::string_view text) { view = text; }

// Returns `text` as a Text, which is a std::string or a std::string_view.
template <class Text = std::string>
Text copy_of(std::string_view text) {
  Text copy;
  overwrite(copy, text);
  return copy;
}

}  // namespace iskra::detail
