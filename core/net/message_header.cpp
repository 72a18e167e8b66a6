#include "core/net/message_header.h"

#include <fmt/core.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>

#include "core/net/connection.h"
#include "core/net/tls_session.h"

namespace iskra::detail {

void check_message_size(std::string_view message) {
  if (message.size() > kMaxMessageBytes) throw IoError("a message is over the limit of 2 GiB");
}

std::string take_first_record(std::string_view& message) {
  const std::string_view start = message.substr(0, kTlsRecordBytes - kMessageHeaderBytes);
  std::string record = encoded(static_cast<std::uint32_t>(message.size()));
  record += start;
  message.remove_prefix(start.size());
  return record;
}

std::size_t message_size(std::string_view header, std::size_t largest) {
  const auto size = Reader(header).read<std::uint32_t>();
  if (size > largest) {
    throw IoError(fmt::format("a message of {} bytes is over the limit of {}", size, largest));
  }
  return size;
}

}  // namespace iskra::detail
