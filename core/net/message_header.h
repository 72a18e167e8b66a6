// What precedes each message on a connection. TCP's own checksum is too short to rely on.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

// Its calls throw IoError for a message that is damaged or too large.
class MessageHeader {
 public:
  static constexpr std::size_t kBytes = 12;

  MessageHeader(std::string_view bytes, std::size_t largest);

  [[nodiscard]] std::size_t size() const { return size_; }
  void check(std::string_view message) const;

 private:
  std::uint32_t size_;
  std::uint32_t checksum_;
};

std::string with_header(std::string_view message);

}  // namespace iskra::detail
