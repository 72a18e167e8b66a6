#include "storage/connector.h"

#include <fmt/core.h>
#include <iskra/task_context.h>

#include <csignal>
#include <filesystem>
#include <mutex>

#include "core/process.h"
#include "core/variables.h"
#include "storage/address.h"
#include "storage/remote_file_system.h"

namespace iskra::detail {
namespace {

std::string connector_program() {
  constexpr const char* kName = "iskra-connector";
  if (std::string named = environment_variable("ISKRA_CONNECTOR"); !named.empty()) return named;
  std::error_code absent;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", absent).parent_path();
  const auto beside = folder / "../bin" / kName;
  return std::filesystem::exists(beside, absent) ? beside.string() : kName;
}

}  // namespace

class ConnectorProcess {
 public:
  explicit ConnectorProcess(const std::string& what) {
    auto [ours, theirs] = socket_pair();
    control_ = std::move(ours);
    const std::string program = connector_program();
    try {
      // Arrow's own allocator holds on to several times the memory.
      id_ = spawn({program,
                   {program},
                   {{"ARROW_DEFAULT_MEMORY_POOL", "system"}},
                   {{kControlDescriptor, theirs.get()}}});
    } catch (const IoError& error) {
      throw IoError(fmt::format(
          "{}: Parquet and object stores need iskra-connector ({}). On Kubernetes, use the image "
          "iskra-executor with -full after its tag. Elsewhere, build it with `make connector`, and "
          "put it on PATH or name it in ISKRA_CONNECTOR",
          what, error.what()));
    }
  }

  bool take(const Descriptor& socket) { return send_descriptor(control_.get(), socket); }

  // Returns how it ended.
  std::string end() {
    std::call_once(ended_, [&] {
      kill(id_, SIGKILL);
      ending_ = reap(id_);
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

// Never destroyed, since tasks may outlast main.
Current& current() {
  static auto* const kCurrent = new Current;
  return *kCurrent;
}

}  // namespace

ConnectorRequest::ConnectorRequest(std::string what) : what_(std::move(what)) {
  auto [ours, theirs] = socket_pair();
  conversation_.emplace(std::move(ours), [this] {
    if (std::chrono::steady_clock::now() >= cancellable_from_) throw_if_interrupted();
  });
  auto& [mutex, process] = current();
  const std::lock_guard lock(mutex);
  if (!process || !process->take(theirs)) {
    if (process) process->end();
    process = std::make_shared<ConnectorProcess>(what_);
    process->take(theirs);  // If it has died already, the conversation shows that.
  }
  process_ = process;
}

void ConnectorRequest::send(Say say, std::string_view bytes) {
  try {
    conversation_->send(say, bytes);
  } catch (const Conversation::Cut&) {
    for (;;) receive();  // It throws the cause.
  }
}

Conversation::Message ConnectorRequest::receive() {
  try {
    const Conversation::Message message = conversation_->receive();
    if (message.say != Say::kFailed) return message;
    throw IoError(fmt::format("{}: {}", what_, without_secrets(std::string(message.bytes))));
  } catch (const Conversation::Cut&) {
    throw ConnectorLost(fmt::format("{}: iskra-connector {}", what_, process_->end()));
  }
}

void surviving_connector(const std::function<void()>& work) {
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
  if (process) std::exchange(process, nullptr)->end();
}

}  // namespace iskra::detail
