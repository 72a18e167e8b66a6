// Runs the tasks that a driver sends, on a fixed number of slots. It does not know whether the
// driver is in this process or across a connection.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/protocol.pb.h"
#include "core/settings.h"

namespace iskra::detail {

struct ExecutorOptions {
  int id = 0;
  int slots = 1;
  std::uint64_t memory = 0;
  std::string scratch_parent;
  std::string node;
  std::string host;  // On which it serves blocks; empty if it has no peers.
  std::string secret;
  std::string shared_folder;         // For map output, if that does not go with the scratch files.
  std::optional<wire::Peer> driver;  // Its block server; nothing if the driver is in this process.
};

// Any thread may call it.
class Executor {
 public:
  // Called from the executor's own threads, with no lock held.
  using Send = std::function<void(wire::ToDriver)>;

  Executor(const ExecutorOptions& options, const Settings& settings, Send send);
  ~Executor();

  [[nodiscard]] wire::Hello hello() const;

  // Never waits for a task or a disk. If the driver is in this process, it never sends either.
  void receive(wire::ToExecutor message);

  // Cancels every task and removes the scratch files. A task that ignores that is left behind.
  void stop();

 private:
  class State;
  std::shared_ptr<State> state_;
  std::once_flag stopped_;
};

}  // namespace iskra::detail
