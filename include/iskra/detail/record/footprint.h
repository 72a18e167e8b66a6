// How much memory a record takes outside its own object. The figure follows from the record's
// value alone, never from capacities, so that spills fall on the same record in every attempt.
#pragma once

#include <iskra/codec.h>

namespace iskra::detail {

inline constexpr std::size_t kAllocationOverhead = 24;
inline constexpr std::size_t kInlineStringBytes = 15;

template <class T>
inline constexpr bool kHasPayload = !std::is_trivially_destructible_v<T> || kHasView<T>;

// The heap bytes that `record` owns, or would own once its views became strings.
template <class T>
std::size_t payload_bytes(const T& record) {
  if constexpr (!kHasPayload<Plain<T>>) {
    return 0;
  } else if constexpr (IsText<T>) {
    return record.size() > kInlineStringBytes ? record.size() + kAllocationOverhead : 0;
  } else if constexpr (HasFields<T>) {
    return with_fields(record, [](const auto&... field) { return (payload_bytes(field) + ...); });
  } else if constexpr (IsOptional<T>) {
    return record ? payload_bytes(*record) : 0;
  } else if constexpr (IsVariant<T>) {
    return std::visit([](const auto& held) { return payload_bytes(held); }, record);
  } else if constexpr (IsSequence<T>) {
    using Element = typename T::value_type;
    std::size_t bytes = 0;
    if constexpr (kIsInstance<T, std::vector>) {
      bytes = record.size() * sizeof(Element) + kAllocationOverhead;
    } else if constexpr (IsContainer<T>) {
      bytes = record.size() * (sizeof(Element) + 2 * kAllocationOverhead);
    }
    if constexpr (kHasPayload<Plain<Element>>) {
      for (const Element& element : record) bytes += payload_bytes(element);
    }
    return bytes;
  } else if constexpr (HasCodec<T>) {
    thread_local Writer scratch;
    scratch.clear();
    scratch.write(record);
    return scratch.size() + kAllocationOverhead;
  } else {
    return 256;  // A guess: the type is opaque, and it only ever passes through a batch.
  }
}

}  // namespace iskra::detail
