// What precedes each message on a connection: its size, as a u32. The header has no checksum,
// because TLS rejects every byte that was changed on the way.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

inline constexpr std::size_t kMessageHeaderBytes = sizeof(std::uint32_t);

// Throws IoError if the message is too large to be sent.
void check_message_size(std::string_view message);

// Returns the header, joined with as much of `message` as fits in the same TLS record, and removes
// that much from `message`. So a small message takes one record, and a large one is not copied.
std::string take_first_record(std::string_view& message);

// The size of the message that follows `header`. Throws IoError if that is more than `largest`.
std::size_t message_size(std::string_view header, std::size_t largest);

}  // namespace iskra::detail
