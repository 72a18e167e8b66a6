// One end of a TLS 1.3 connection, as a translation between bytes in memory. It touches no socket.
//
// Both ends derive a pre-shared key from the application's secret, and each proves that key to the
// other. An X25519 exchange gives the connection keys of its own, so a secret that leaks later does
// not open a recording. There are no certificates, tickets or early data, and the system's
// openssl.cnf has no say in any of this. The process's first session initialises OpenSSL.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace iskra::detail {

// The most plaintext that one TLS record holds.
inline constexpr std::size_t kTlsRecordBytes = std::size_t{16} << 10;

enum class TlsRole : std::uint8_t { kClient, kServer };

// After the handshake, one thread may encrypt while another decrypts. A call that takes `received`
// removes from it the bytes that it has used. A call throws IoError if the peer lacks the key or
// bytes were changed on the way, and the session is then of no further use.
class TlsSession {
 public:
  TlsSession(TlsRole role, std::string_view secret);
  ~TlsSession();

  // Advances the handshake, and returns whether it is complete. It appends to `to_send` what the
  // peer must get. It does so even if it throws, so that the peer can learn the reason.
  bool handshake(std::string_view& received, std::string& to_send);

  // Whether the peer's first message was made with the key. That is no proof yet, because it may be
  // a replay, but a stranger who has not recorded the application's traffic cannot get this far.
  [[nodiscard]] bool peer_has_shown_key() const;

  // Appends all of `plaintext` to `to_send`, as records.
  void encrypt(std::string_view plaintext, std::string& to_send);

  // Returns how many bytes it has put in `into`. If that is fewer than fit, all of `received` is
  // used up.
  std::size_t decrypt(std::string_view& received, std::span<char> into);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace iskra::detail
