#include "core/net/tls_socket.h"

#include <sys/socket.h>

#include <cerrno>
#include <system_error>

namespace iskra::detail {
namespace {

// After a send or a receive has failed, this returns only if the call would have blocked.
void throw_unless_blocked() {
  if (errno != EAGAIN) throw ConnectionLost(std::generic_category().message(errno));
}

}  // namespace

bool TlsSocket::handshake() {
  for (;;) {
    try {
      handshake_done_ = handshake_done_ || session_.handshake(received_, unsent_);
    } catch (const IoError&) {
      // The alert tells the peer why. If it cannot be sent, the reason here still stands.
      (void)::send(descriptor_, &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL);
      throw;
    }
    if (received_.empty()) buffer_.reset();
    if (!flush()) return false;
    if (handshake_done_) return true;
    if (!receive()) return false;
  }
}

std::size_t TlsSocket::read(std::span<char> into) {
  std::size_t filled = 0;
  do {
    filled += session_.decrypt(received_, into.subspan(filled));
  } while (filled < into.size() && receive());
  if (received_.empty()) buffer_.reset();
  return filled;
}

// Refills the buffer, which must be used up. Returns false if nothing has arrived.
bool TlsSocket::receive() {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(kBatchBytes);
  const ssize_t count = ::recv(descriptor_, buffer_.get(), kBatchBytes, 0);
  if (count == 0) throw ConnectionLost("the connection was closed");
  if (count < 0) {
    throw_unless_blocked();
    buffer_.reset();
    return false;
  }
  received_ = {buffer_.get(), static_cast<std::size_t>(count)};
  return true;
}

std::string_view TlsSocket::queue(std::string_view plaintext) {
  const std::string_view batch = plaintext.substr(0, kBatchBytes);
  session_.encrypt(batch, unsent_);
  return plaintext.substr(batch.size());
}

bool TlsSocket::flush() {
  while (sent_ < unsent_.size()) {
    const ssize_t count =
        ::send(descriptor_, &unsent_[sent_], unsent_.size() - sent_, MSG_NOSIGNAL);
    if (count < 0) {
      throw_unless_blocked();
      return false;
    }
    sent_ += count;
  }
  std::string().swap(unsent_);
  sent_ = 0;
  return true;
}

}  // namespace iskra::detail
