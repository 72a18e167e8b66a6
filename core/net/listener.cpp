#include "core/net/listener.h"

#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "core/base/log.h"
#include "core/net/tcp.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
using asio::posix::stream_descriptor;
using boost::system::error_code;

constexpr std::chrono::seconds kHandshakeLimit{10};

// A real peer's first packet may need this long, if it is lost or the peer's processor is busy.
constexpr std::chrono::seconds kSilenceAllowed{2};

constexpr std::chrono::milliseconds kAcceptPause{50};

// The share is a sixteenth, since a process may have several servers.
std::size_t most_unproved_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<rlim_t>(descriptors.rlim_cur / 16, 4, 1024);
}

void hand_over(Descriptor descriptor, stream_descriptor& owner) {
  error_code error;
  if (owner.assign(descriptor.get(), error)) {
    throw IoError("cannot wait for a socket: " + error.message());
  }
  descriptor.release();
}

}  // namespace

AcceptedSocket::AcceptedSocket(asio::io_context& io, Descriptor accepted, std::string_view secret)
    : descriptor(io), tls(TlsRole::kServer, secret) {
  tls.attach(accepted.get());
  hand_over(std::move(accepted), descriptor);
}

void log_closed_connection(const std::exception& failure) {
  if (dynamic_cast<const ConnectionLost*>(&failure) != nullptr) return;
  log(LogLevel::kWarn, "closed a connection: {}", failure.what());
}

Listener::Listener(asio::io_context& io, const std::string& host, std::string secret,
                   OnProved on_proved)
    : io_(io),
      secret_(std::move(secret)),
      on_proved_(std::move(on_proved)),
      most_unproved_(most_unproved_connections()),
      listening_(io),
      pause_(io) {
  hand_over(listen_on(host), listening_);
  port_ = local_port(listening_.native_handle());
  await_connection();
}

void Listener::close() {
  listening_.close();
  pause_.cancel();
  unproved_.clear();
}

void Listener::await_connection() {
  if (!listening_.is_open()) return;
  listening_.async_wait(stream_descriptor::wait_read, [this](error_code /*error*/) {
    if (!listening_.is_open()) return;
    if (make_room() && accept_one()) return await_connection();
    // The connection is still waiting, so trying again at once would spin.
    pause_.expires_after(kAcceptPause);
    pause_.async_wait([this](error_code /*error*/) { await_connection(); });
  });
}

// Returns whether there is room for another unproved connection.
bool Listener::make_room() {
  const auto is_silent = [](const auto& entry) {
    return !entry.second.socket->tls.peer_has_shown_key();
  };
  while (unproved_.size() >= most_unproved_) {
    const auto oldest = std::ranges::find_if(unproved_, is_silent);
    if (oldest == unproved_.end() || Clock::now() < oldest->second.connected_at + kSilenceAllowed) {
      return false;
    }
    // The peer may have spoken while this thread was busy.
    const std::uint64_t id = oldest->first;
    if (advance_handshake(id) && is_silent(*oldest)) forget(id);
  }
  return true;
}

// Returns false if the connection cannot be taken now, most likely for lack of descriptors.
bool Listener::accept_one() {
  Descriptor accepted = accept_from(listening_.native_handle());
  if (accepted.get() < 0) return errno == EAGAIN || errno == ECONNABORTED;
  const Clock::time_point connected_at = Clock::now() - time_since_connected(accepted.get());
  const std::uint64_t id = next_id_++;
  try {
    unproved_.emplace(id,
                      Unproved{std::make_unique<AcceptedSocket>(io_, std::move(accepted), secret_),
                               connected_at, asio::steady_timer(io_, kHandshakeLimit)});
  } catch (const std::exception& failure) {
    log_closed_connection(failure);
    return true;
  }
  unproved_.at(id).deadline.async_wait([this, id](error_code /*error*/) {
    if (advance_handshake(id)) forget(id);
  });
  await_handshake(id);
  return true;
}

// Advances the handshake now, and again whenever the socket is ready, until the handshake ends.
void Listener::await_handshake(std::uint64_t id) {
  if (!advance_handshake(id)) return;
  AcceptedSocket& socket = *unproved_.at(id).socket;
  socket.descriptor.async_wait(
      socket.tls.has_unsent() ? stream_descriptor::wait_write : stream_descriptor::wait_read,
      [this, id](error_code /*error*/) { await_handshake(id); });
}

// Returns whether the connection is still there and unproved.
bool Listener::advance_handshake(std::uint64_t id) {
  const auto found = unproved_.find(id);
  if (found == unproved_.end()) return false;
  std::unique_ptr<AcceptedSocket>& socket = found->second.socket;
  try {
    if (!socket->tls.handshake()) return true;
    socket->descriptor.cancel();
    on_proved_(std::move(socket));
  } catch (const std::exception& failure) {
    log_closed_connection(failure);
  }
  forget(id);
  return false;
}

void Listener::forget(std::uint64_t id) {
  unproved_.erase(id);
  pause_.cancel();  // A connection that waits for room can have it now.
}

}  // namespace iskra::detail
