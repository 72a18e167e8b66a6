// Starts iskra-connector when it is needed, passes it a socket for each request, and turns its
// failures and its death into exceptions.
#include "storage/fs/remote/connector_client.h"

#include <fmt/core.h>
#include <iskra/task_context.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <mutex>

#include "core/os/environment.h"
#include "core/os/process.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail {
namespace {

// $ISKRA_CONNECTOR, or else the connector in ../bin from this program, or else a name to look up on
// PATH.
std::string connector_program() {
  constexpr const char* kName = "iskra-connector";
  if (std::string named = environment_variable("ISKRA_CONNECTOR"); !named.empty()) return named;
  std::error_code absent;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", absent).parent_path();
  const auto beside = folder / "../bin" / kName;
  return std::filesystem::exists(beside, absent) ? beside.string() : kName;
}

}  // namespace

// A running connector. The requests that it serves share ownership of this object, so that each can
// still learn how the process ended after another has replaced it.
class ConnectorProcess {
 public:
  explicit ConnectorProcess(const std::string& action) {
    auto [ours, theirs] = socket_pair();
    control_ = std::move(ours);
    const std::string program = connector_program();
    try {
      // Arrow's default allocator would keep several times as much memory as the system's does.
      id_ = spawn({program,
                   {program},
                   {{"ARROW_DEFAULT_MEMORY_POOL", "system"}},
                   {{kControlDescriptor, theirs.get()}}});
    } catch (const IoError& error) {
      throw IoError(fmt::format(
          "cannot {}: Parquet and object stores need iskra-connector ({}). On Kubernetes, use the "
          "image iskra-executor with -full after its tag. Elsewhere, run the program with `iskra "
          "submit`, or put Iskra's bin folder on PATH. A build from source gets the connector from "
          "`make connector`",
          action, error.what()));
    }
  }

  // Passes the connector a request's socket. Returns false if the connector has died.
  bool take(const Descriptor& socket) { return send_descriptor(control_.get(), socket); }

  // Asks the process to exit, which lets it abort its uploads first, and reaps it. It is killed if
  // it takes longer than it gives those.
  void stop() {
    constexpr int kMostMilliseconds = 2500;
    shutdown(control_.get(), SHUT_WR);
    pollfd closed{control_.get(), POLLIN, 0};
    (void)TEMP_FAILURE_RETRY(poll(&closed, 1, kMostMilliseconds));
    end();
  }

  // Kills the process if it still runs, and reaps it. Every caller gets the same text: the first
  // caller's `reason` if it gave one, and otherwise how the process ended.
  std::string end(const std::string& reason = {}) {
    std::call_once(ended_, [&] {
      kill(id_, SIGKILL);
      ending_ = reap(id_);
      if (!reason.empty()) ending_ = reason;
    });
    return ending_;
  }

 private:
  Descriptor control_;
  pid_t id_ = 0;
  std::once_flag ended_;
  std::string ending_;
};

namespace {

struct Current {
  std::mutex mutex;
  std::shared_ptr<ConnectorProcess> process;
};

// Has the connector reaped when this process exits, but not when a child that it has forked does.
void stop_connector_at_exit() {
  static const pid_t kOwner = getpid();
  [[maybe_unused]] static const int kRegistered = std::atexit([] {
    if (getpid() == kOwner) stop_connector();
  });
}

// The connector that gets new requests. This static is never destroyed, since tasks may still run
// after main has returned.
Current& current() {
  static auto* const kCurrent = new Current;
  return *kCurrent;
}

}  // namespace

ConnectorRequest::ConnectorRequest(Purpose purpose)
    : purpose_(std::move(purpose)), wait_(purpose_.action) {
  auto [ours, theirs] = socket_pair();
  socket_.emplace(std::move(ours), [this] { while_waiting(); });
  auto& [mutex, process] = current();
  const std::lock_guard lock(mutex);
  if (!process || !process->take(theirs)) {
    if (process) process->end();
    stop_connector_at_exit();
    process = std::make_shared<ConnectorProcess>(purpose_.action);
    process->take(theirs);  // If it has died already, the socket will report EndOfStream.
  }
  process_ = process;
}

void ConnectorRequest::while_waiting() {
  wait_.check();
  const auto limit = purpose_.limits.total + purpose_.limits.stall() + std::chrono::seconds(2);
  if (wait_.silence() < limit) return;
  // Killing the connector closes the socket, so the wait then ends in ConnectorLost.
  process_->end(fmt::format(
      "was ended, since it gave no answer for {} s; ISKRA_STORE_TIMEOUT_SECONDS sets that limit",
      limit.count()));
}

void ConnectorRequest::send(ConnectorMessage kind, std::string_view bytes) {
  transmit([&](ConnectorSocket& socket) { socket.send(kind, bytes); });
}

void ConnectorRequest::pass(const Descriptor& passed) {
  transmit([&](ConnectorSocket& socket) { socket.pass(passed); });
}

void ConnectorRequest::transmit(const std::function<void(ConnectorSocket&)>& send) {
  wait_.begin();
  try {
    send(*socket_);
  } catch (const ConnectorSocket::EndOfStream&) {
    // The connector has closed its end. receive() reads on to its last message, and throws the
    // failure that it reports, or else ConnectorLost.
    for (;;) receive();
  }
}

ConnectorSocket::Message ConnectorRequest::receive() try {
  for (wait_.begin();; wait_.note_progress()) {
    const ConnectorSocket::Message message = socket_->receive();
    if (message.kind == ConnectorMessage::kFailed) {
      const std::string said(message.bytes);
      throw IoError(fmt::format("cannot {}: {}", purpose_.action,
                                purpose_.scheme.empty() ? said : without_secrets(said)));
    }
    if (message.kind == ConnectorMessage::kStoreFailed) {
      const auto [cause, said] = decoded<std::pair<StoreError::Cause, std::string>>(message.bytes);
      throw StoreError(cause, said).explained(purpose_.action, purpose_.scheme);
    }
    if (message.kind != ConnectorMessage::kAlive) return message;
    wait_.check();
  }
} catch (const ConnectorSocket::EndOfStream&) {
  throw ConnectorLost(
      fmt::format("cannot {}: iskra-connector {}", purpose_.action, process_->end()));
}

void retry_if_connector_lost(const std::function<void()>& work) {
  try {
    work();
  } catch (const ConnectorLost&) {
    if (TaskContext::is_active()) throw;
    work();
  }
}

void stop_connector() {
  auto& [mutex, process] = current();
  const std::lock_guard lock(mutex);
  if (process) std::exchange(process, nullptr)->stop();
}

}  // namespace iskra::detail
