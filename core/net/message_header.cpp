#include "core/net/message_header.h"

#include <fmt/core.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include "core/net/connection.h"

namespace iskra::detail {
namespace {

std::uint32_t checksum_of(std::string_view message) {
  return static_cast<std::uint32_t>(hash_bytes(message));
}

}  // namespace

MessageHeader::MessageHeader(std::string_view bytes, std::size_t largest) {
  Reader in(bytes);
  size_ = in.read<std::uint32_t>();
  // With a damaged size, the reader would wait for bytes that never come.
  if (in.read<std::uint32_t>() != ~size_) throw_damaged("a message's size");
  if (size_ > largest)
    throw IoError(fmt::format("a message of {} bytes is over the limit of {}", size_, largest));
  checksum_ = in.read<std::uint32_t>();
}

void MessageHeader::check(std::string_view message) const {
  if (checksum_of(message) != checksum_) throw_damaged("a message");
}

std::string with_header(std::string_view message) {
  if (message.size() > kMaxMessageBytes) throw IoError("a message is over the limit of 2 GiB");
  const auto size = static_cast<std::uint32_t>(message.size());
  return (encoded(size) + encoded(~size) + encoded(checksum_of(message))).append(message);
}

}  // namespace iskra::detail
