// Starts and ends executors that run outside the driver's process: child processes or pods. The
// RemoteCluster owns its backend. Each class below says which threads call it.
//
// An executor is the driver's own program, started as
//
//   PROGRAM --iskra-executor --driver-host HOST --driver-port PORT --id ID --host OWN_ADDRESS
//           --slots N --scratch FOLDER --secret-file FILE [--memory BYTES] [--node NAME]
//
// It connects to the driver by itself, and exits when that connection closes. Without --memory
// it takes its container's limit. The driver decides when to launch and to replace executors.
// program_start.h says how a C++ program's main gets the user's arguments in place of these.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/ids.h"

namespace iskra::detail {

// What the backend has been configured to provide.
struct ClusterShape {
  int executors = 0;       // How many the driver keeps running.
  int slots = 0;           // Task slots of each.
  std::string host;        // The address on which the driver listens, and executors reach it.
  std::string secret;      // Both ends of every connection must prove that they know it.
  int most_executors = 0;  // If it is more than `executors`, a backlog adds some up to it.
};

// What caused an executor's exit, like Spark's `exitCausedByApp`. An exit that the cluster caused,
// as by draining a node, counts towards no limit on failures.
enum class ExitCause : std::uint8_t { kApplication, kCluster };

// How far the application has got, for a backend that shows it in the job's status.
struct Progress {
  int stages_done = 0;
  int stages = 0;
  std::int64_t tasks_done = 0;
  std::int64_t tasks = 0;
  int executors = 0;
  std::string resumed{};    // What was taken up from an earlier attempt, in a sentence, or empty.
  std::string event_log{};  // The application's folder in iskra.eventLog.dir, or empty.

  bool operator==(const Progress&) const = default;
};

// The driver's side of a backend. The backend calls it from a thread of its own, holding none of
// its own locks, and never after stop() has returned.
class BackendObserver {
 public:
  virtual ~BackendObserver() = default;

  // The executor is gone, or could not start. `reason` completes "executor 3 ...".
  virtual void executor_exited(ExecutorId id, const std::string& reason, ExitCause cause) = 0;

  // No executor can be had any more, so every job fails with `reason`.
  virtual void backend_failed(const std::string& reason) = 0;
};

// The RemoteCluster calls launch, remove, release and the reports from several threads, but always
// under its lock, so they must neither block nor call the observer.
class ExecutorBackend {
 public:
  virtual ~ExecutorBackend() = default;

  [[nodiscard]] virtual ClusterShape shape() const = 0;

  // Starts an executor, which is to connect to this port. A failure is reported to the observer.
  virtual void launch(ExecutorId id, std::uint16_t driver_port) = 0;

  // Ends an executor at once, whether it is starting, running or gone already.
  virtual void remove(ExecutorId id) = 0;

  // Like remove, for an executor that got SIGTERM and is ending by itself. The backend may first
  // wait to learn why the signal was sent.
  virtual void release(ExecutorId id) { remove(id); }

  // Called when the progress has changed, at most once a second and once more before stop().
  virtual void report(const Progress& /*progress*/) {}

  // The executor has failed or was taken away. `reason` completes "executor 3 ...".
  virtual void report_loss(ExecutorId /*id*/, const std::string& /*reason*/) {}

  // See Cluster::announce_side_effects. It is called without the RemoteCluster's lock, and may
  // block.
  virtual void announce_side_effects() {}

  // Removes every executor, and waits a bounded time for that. May be called again.
  virtual void stop() = 0;
};

}  // namespace iskra::detail
