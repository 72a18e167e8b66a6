// The proved connections of a Server. The network thread reads all of them, runs their handlers and
// sends their messages. For a stream it lends the connection's sending side to a worker, which
// produces, encrypts and sends chunks. The worker gives the connection back as soon as the socket
// is full, so a slow peer never occupies a worker.
#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <deque>
#include <optional>
#include <set>
#include <thread>
#include <variant>

#include "core/net/connection.h"
#include "core/net/listener.h"
#include "core/net/message_header.h"
#include "core/os/resources.h"

namespace iskra::detail {
namespace {

namespace asio = boost::asio;
using asio::posix::stream_descriptor;

// After this much work for one connection, a thread turns to the others.
constexpr int kReadsInATurn = 64;
constexpr int kBatchesInATurn = 16;
constexpr std::size_t kMostBytesInARead = std::size_t{64} << 10;

// A connection keeps a buffer up to this size for its next message.
constexpr std::size_t kMostBytesKept = std::size_t{64} << 10;

// Workers also wait for disks, so even a process with one core has several.
constexpr int kFewestWorkers = 4;
constexpr int kMostWorkers = 8;

struct OutgoingMessage {
  std::shared_ptr<const std::string> owner;
  std::string_view rest;  // The part of `owner` that is not encrypted yet.
  bool started = false;
};

struct OutgoingStream {
  std::function<std::string_view()> next;  // Null once the stream has ended.
  std::string_view rest;                   // The part of the last chunk that is not encrypted yet.
};

struct CloseRequest {};

using Outgoing = std::variant<OutgoingMessage, OutgoingStream, CloseRequest>;

class Connection;

// What a server's connections share. Only the network thread uses it, `io` aside.
struct Hub {
  asio::thread_pool& started_workers() {
    if (!workers) workers.emplace(std::clamp(available_cores(), kFewestWorkers, kMostWorkers));
    return *workers;
  }

  std::size_t max_message;
  Server::Accept accept;
  // It must not be told that only one thread runs it. Asio would then hold back what a handler
  // posts until the handler returns, and a later message from another thread could overtake that.
  std::shared_ptr<asio::io_context> io = std::make_shared<asio::io_context>();
  std::set<std::shared_ptr<Connection>> connections;
  std::optional<asio::thread_pool> workers;
};

// A handler's hold on a connection, which is safe to use after the server has gone.
class ChannelHandle final : public Channel {
 public:
  ChannelHandle(std::shared_ptr<asio::io_context> io, std::weak_ptr<Connection> connection)
      : io_(std::move(io)), connection_(std::move(connection)) {}

  void send(std::string_view message) override {
    check_message_size(message);
    send(std::make_shared<const std::string>(message));
  }
  void send(std::shared_ptr<const std::string> message) override {
    const std::string_view bytes = *message;
    check_message_size(bytes);
    enqueue(OutgoingMessage{std::move(message), bytes});
  }
  void stream(std::function<std::string_view()> next) override {
    enqueue(OutgoingStream{std::move(next), {}});
  }
  void close() override { enqueue(CloseRequest{}); }

 private:
  void enqueue(Outgoing outgoing);

  std::shared_ptr<asio::io_context> io_;
  std::weak_ptr<Connection> connection_;
};

// Every method runs on the network thread, except send_chunks. Whatever is pending for the
// connection holds a reference to it, and the last reference always ends on the network thread.
// NOLINTBEGIN(misc-no-recursion): each step only schedules the next.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Hub& hub, std::unique_ptr<AcceptedSocket> socket)
      : hub_(hub), socket_(std::move(socket)) {}

  void start() {
    handler_ = hub_.accept(std::make_shared<ChannelHandle>(hub_.io, weak_from_this()));
    hub_.connections.insert(shared_from_this());
    run(&Connection::read);
  }

  void enqueue(Outgoing outgoing) {
    outgoing_.push_back(std::move(outgoing));
    if (!std::exchange(writing_, true)) run(&Connection::write);
  }

  // The descriptor stays open until the connection is destroyed. A worker may be about to send on
  // it, and its number must not belong to another file by then.
  void close() {
    if (closed_.exchange(true)) return;
    shutdown(socket_->descriptor.native_handle(), SHUT_RDWR);
    socket_->descriptor.cancel();
    handler_->on_close();
    hub_.connections.erase(shared_from_this());
  }

 private:
  using Step = void (Connection::*)();

  // Runs a step unless the connection has closed, and closes it if the step throws.
  void run(Step step) {
    try {
      if (!closed_) (this->*step)();
    } catch (const std::exception& failure) {
      log_closed_connection(failure);
      close();
    }
  }

  void run_later(Step step) {
    asio::post(*hub_.io, [self = shared_from_this(), step] { self->run(step); });
  }

  // If the socket has failed, the step finds that out when it uses the socket.
  void run_when(stream_descriptor::wait_type ready, Step step) {
    socket_->descriptor.async_wait(
        ready, [self = shared_from_this(), step](auto /*error*/) { self->run(step); });
  }

  void read() {
    for (int reads = 0; reads < kReadsInATurn; ++reads) {
      const std::size_t wanted = std::min(incoming_.size() - filled_, kMostBytesInARead);
      const std::size_t count = socket_->tls.read({incoming_.data() + filled_, wanted});
      filled_ += count;
      if (count < wanted) return run_when(stream_descriptor::wait_read, &Connection::read);
      if (filled_ == incoming_.size()) take_incoming();
    }
    run_later(&Connection::read);
  }

  // Acts on a header or a message that has arrived in full, and prepares for what follows it.
  void take_incoming() {
    if (expects_header_) {
      incoming_.resize(message_size(incoming_, hub_.max_message));
    } else {
      handler_->on_message(incoming_);
      if (incoming_.capacity() > kMostBytesKept) std::string().swap(incoming_);
      incoming_.resize(kMessageHeaderBytes);
    }
    expects_header_ = !expects_header_;
    filled_ = 0;
  }

  void write() {
    TlsSocket& tls = socket_->tls;
    if (!tls.has_unsent()) encrypt_messages();
    if (!tls.flush()) return run_when(stream_descriptor::wait_write, &Connection::write);
    if (outgoing_.empty()) {
      writing_ = false;
    } else if (auto* const stream = std::get_if<OutgoingStream>(&outgoing_.front())) {
      lend_to_worker(*stream);
    } else if (std::holds_alternative<CloseRequest>(outgoing_.front())) {
      close();
    } else {
      run_later(&Connection::write);
    }
  }

  // Encrypts one batch from the messages at the front of the queue. So a message that goes to many
  // peers costs each of their connections one batch of memory at most.
  void encrypt_messages() {
    TlsSocket& tls = socket_->tls;
    while (!outgoing_.empty() && !tls.has_full_batch()) {
      auto* const message = std::get_if<OutgoingMessage>(&outgoing_.front());
      if (message == nullptr) return;
      if (!std::exchange(message->started, true)) tls.queue(take_first_record(message->rest));
      message->rest = tls.queue(message->rest);
      if (message->rest.empty()) outgoing_.pop_front();
    }
  }

  // Until the worker gives the connection back, the network thread only appends to the queue, which
  // leaves `stream` in its place. The work guard keeps the network thread from ending meanwhile.
  void lend_to_worker(OutgoingStream& stream) {
    asio::post(hub_.started_workers(), [self = shared_from_this(), &stream,
                                        guard = asio::make_work_guard(*hub_.io)]() mutable {
      try {
        self->send_chunks(stream);
      } catch (...) {
        self->stream_failure_ = describe_current_exception();
      }
      asio::post(guard.get_executor(),
                 [self = std::move(self)] { self->run(&Connection::take_back_from_worker); });
    });
  }

  // Runs on a worker, for one turn.
  void send_chunks(OutgoingStream& stream) {
    for (int batches = 0; batches < kBatchesInATurn && !closed_; ++batches) {
      if (stream.rest.empty()) stream.rest = stream.next();
      if (stream.rest.empty()) {
        stream.next = nullptr;
        return;
      }
      stream.rest = socket_->tls.queue(stream.rest);
      if (!socket_->tls.flush()) return;
    }
  }

  void take_back_from_worker() {
    if (stream_failure_) throw IoError(*stream_failure_);
    if (!std::get<OutgoingStream>(outgoing_.front()).next) outgoing_.pop_front();
    write();
  }

  Hub& hub_;
  const std::unique_ptr<AcceptedSocket> socket_;
  std::atomic<bool> closed_{false};
  std::unique_ptr<ChannelHandler> handler_;  // It comes before outgoing_, to outlive the streams.

  std::string incoming_ = std::string(kMessageHeaderBytes, 0);
  std::size_t filled_ = 0;  // How much of incoming_ has arrived.
  bool expects_header_ = true;

  std::deque<Outgoing> outgoing_;
  bool writing_ = false;  // Whether a step that sends is running or pending, here or on a worker.
  std::optional<std::string> stream_failure_;
};
// NOLINTEND(misc-no-recursion)

void ChannelHandle::enqueue(Outgoing outgoing) {
  if (connection_.expired()) return;  // Without a server, what is posted would only pile up.
  asio::post(*io_, [weak = connection_, outgoing = std::move(outgoing)]() mutable {
    if (const auto connection = weak.lock()) connection->enqueue(std::move(outgoing));
  });
}

}  // namespace

struct Server::State {
  State(const std::string& host, std::string secret, std::size_t max_message, Accept accept)
      : hub{max_message, std::move(accept)},
        listener(*hub.io, host, std::move(secret),
                 [this](std::unique_ptr<AcceptedSocket> socket) {
                   std::make_shared<Connection>(hub, std::move(socket))->start();
                 }),
        network_thread([io = hub.io] { io->run(); }) {}

  Hub hub;
  Listener listener;
  std::thread network_thread;
};

Server::Server(const std::string& host, std::string secret, std::size_t max_message, Accept accept)
    : state_(std::make_unique<State>(host, std::move(secret), max_message, std::move(accept))) {}

Server::~Server() {
  asio::post(*state_->hub.io, [state = state_.get()] {
    state->listener.close();
    for (const auto& connection : std::exchange(state->hub.connections, {})) connection->close();
  });
  // The thread runs out of work once the workers have given back every connection.
  state_->network_thread.join();
}

std::uint16_t Server::port() const { return state_->listener.port(); }

}  // namespace iskra::detail
