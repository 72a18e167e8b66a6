// A TLS session on a socket that does not block. The caller does the waiting, so the server's event
// loop and the client's blocking calls share this class.
#pragma once

#include <iskra/error.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/net/tls_session.h"

namespace iskra::detail {

// The peer has closed the connection, or the network has failed.
class ConnectionLost : public IoError {
 public:
  using IoError::IoError;
};

// It moves several records with each system call, and holds a buffer only while bytes are in it.
// After the handshake, one thread may call `read` while another calls `queue` and `flush`. Every
// failure is an IoError, and no call raises SIGPIPE.
class TlsSocket {
 public:
  TlsSocket(TlsRole role, std::string_view secret) : session_(role, secret) {}

  // Names the socket, which the caller owns. This must come before every other call.
  void attach(int descriptor) { descriptor_ = descriptor; }

  // Advances the handshake, and returns whether it is complete. If not, call it again once the
  // socket is writable if has_unsent(), and otherwise once it is readable.
  bool handshake();
  [[nodiscard]] bool peer_has_shown_key() const { return session_.peer_has_shown_key(); }

  // Returns how many bytes it has put in `into`. If that is fewer than fit, nothing more has
  // arrived, and the caller may wait until the socket is readable.
  std::size_t read(std::span<char> into);

  // Encrypts the start of `plaintext`, up to one batch, for `flush` to send. Returns the rest.
  std::string_view queue(std::string_view plaintext);
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] bool has_full_batch() const { return unsent_.size() >= kBatchBytes; }

  // Sends what is queued, and returns whether all of it is out. If not, call it again once the
  // socket is writable.
  bool flush();

 private:
  // A batch is about what one system call moves.
  static constexpr std::size_t kBatchBytes = 7 * kTlsRecordBytes;

  bool receive();

  TlsSession session_;
  int descriptor_ = -1;
  bool handshake_done_ = false;

  std::unique_ptr<char[]> buffer_;  // NOLINT(modernize-avoid-c-arrays): it is not initialised.
  std::string_view received_;       // The part of buffer_ that the session has not taken yet.

  std::string unsent_;
  std::size_t sent_ = 0;  // How much of unsent_ is out already.
};

}  // namespace iskra::detail
