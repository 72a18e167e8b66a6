#include <fmt/core.h>
#include <iskra/error.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "core/net/connection.h"
#include "core/net/message_header.h"
#include "core/net/tcp.h"
#include "core/net/tls_socket.h"

namespace iskra::detail {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kWaitStep{100};

// Returns once one of the sockets is ready. `waited` is how long the caller has waited before, and
// the result includes it.
milliseconds wait_for_any(std::span<pollfd> sockets, milliseconds waited,
                          const Client::OnWait& on_wait) {
  for (;;) {
    const int ready = poll(sockets.data(), sockets.size(), static_cast<int>(kWaitStep.count()));
    if (ready > 0) return waited;
    if (ready == 0) {
      on_wait(waited += kWaitStep);
    } else if (errno != EINTR) {
      throw_errno("cannot wait for the network");
    }
  }
}

}  // namespace

struct Client::State {
  // The session comes before the socket: the first one initialises OpenSSL, and a server that is
  // short of descriptors drops connections that stay silent.
  State(const std::string& host, std::uint16_t port, const std::string& secret)
      : tls(TlsRole::kClient, secret), socket(start_connecting(host, port)) {
    tls.attach(socket.get());
  }

  [[nodiscard]] pollfd awaited_by_handshake() const {
    return {socket.get(), static_cast<short>(tls.has_unsent() ? POLLOUT : POLLIN), 0};
  }

  void wait_for(short event, const OnWait& on_wait) const {
    pollfd awaited{socket.get(), event, 0};
    wait_for_any({&awaited, 1}, {}, on_wait);
  }

  TlsSocket tls;
  Descriptor socket;
};

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}

Client::Client(const std::string& host, std::uint16_t port, const std::string& secret,
               const OnWait& on_wait)
    : state_(std::make_unique<State>(host, port, secret)) {
  for (milliseconds waited{0}; !state_->tls.handshake();) {
    pollfd awaited = state_->awaited_by_handshake();
    waited = wait_for_any({&awaited, 1}, waited, on_wait);
  }
}

Client::~Client() = default;

std::vector<Client::Outcome> Client::connect_all(std::span<const Endpoint> peers,
                                                 const std::string& secret, const OnWait& on_wait) {
  struct Attempt {
    std::size_t peer;
    std::unique_ptr<State> state;
    bool ended = false;
  };
  std::vector<Outcome> outcomes(peers.size());
  const auto advance = [&](Attempt& attempt) {
    const Endpoint& peer = peers[attempt.peer];
    try {
      if (!attempt.state) attempt.state = std::make_unique<State>(peer.host, peer.port, secret);
      if (!attempt.state->tls.handshake()) return;
      outcomes[attempt.peer].client.reset(new Client(std::move(attempt.state)));
    } catch (const IoError& error) {
      outcomes[attempt.peer].error = error.what();
    }
    attempt.ended = true;
  };

  std::vector<Attempt> attempts;
  attempts.reserve(peers.size());
  for (std::size_t peer = 0; peer < peers.size(); ++peer) {
    attempts.push_back({peer, nullptr});
    advance(attempts.back());
  }
  std::vector<pollfd> awaited;
  for (milliseconds waited{0};;) {
    std::erase_if(attempts, [](const Attempt& attempt) { return attempt.ended; });
    if (attempts.empty()) return outcomes;
    awaited.clear();
    for (const Attempt& attempt : attempts)
      awaited.push_back(attempt.state->awaited_by_handshake());
    try {
      waited = wait_for_any(awaited, waited, on_wait);
    } catch (const IoError& error) {
      for (const Attempt& attempt : attempts) outcomes[attempt.peer].error = error.what();
      return outcomes;
    }
    for (std::size_t i = 0; i < attempts.size(); ++i) {
      if (awaited[i].revents != 0) advance(attempts[i]);
    }
  }
}

void Client::send(std::string_view message, const OnWait& on_wait) {
  check_message_size(message);
  state_->tls.queue(take_first_record(message));
  do {
    message = state_->tls.queue(message);
    while (!state_->tls.flush()) state_->wait_for(POLLOUT, on_wait);
  } while (!message.empty());
}

std::string Client::receive(const OnWait& on_wait) {
  std::string message(kMessageHeaderBytes, 0);
  read(message, on_wait);
  message.resize(message_size(message, kMaxMessageBytes));
  read(message, on_wait);
  return message;
}

void Client::read(std::span<char> into, const OnWait& on_wait) {
  for (;;) {
    into = into.subspan(state_->tls.read(into));
    if (into.empty()) return;
    state_->wait_for(POLLIN, on_wait);
  }
}

void Client::limit_unacknowledged(milliseconds limit) {
  const auto value = static_cast<int>(std::min<std::int64_t>(limit.count(), INT_MAX));
  setsockopt(state_->socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &value, sizeof value);
}

Client::OnWait give_up_after(milliseconds limit) {
  return [limit](milliseconds waited) {
    if (waited >= limit) {
      throw IoError(fmt::format("no answer for {} ms (iskra.network.timeout)", limit.count()));
    }
  };
}

}  // namespace iskra::detail
