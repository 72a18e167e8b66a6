// The real ExecutorManager, over a simulated backend and simulated connections. It stands where the
// RemoteCluster does in a real driver, and checks each of the manager's commands.
//
// Launches fail or hang. Executors are killed, crash, are evicted, freeze or get SIGTERM. News of
// all that arrives late, in any order, twice or never. The simulation owns it, on its one thread.
#pragma once

#include <iskra/detail/record/random.h>

#include "driver/cluster/executor_manager.h"
#include "tests/simulation/model_executors.h"

namespace iskra::test {

class ModelCluster {
 public:
  // What the cluster needs of the driver, as the real Driver gives it.
  class Driver {
   public:
    virtual ~Driver() = default;
    virtual void executor_joined(detail::ExecutorId id) = 0;
    virtual void executor_lost(const detail::ExecutorLost& loss) = 0;
    virtual void handle(detail::Event event) = 0;
    virtual void refuse_jobs(const std::string& reason) = 0;
    [[nodiscard]] virtual detail::Load load() const = 0;
    [[nodiscard]] virtual detail::Time now() const = 0;
  };

  // It adds to `executors.alive` and removes from it, as executors register and end.
  ModelCluster(detail::Random& random, ModelExecutors& executors, Driver& driver, Tally& tally);

  // Launches the first executors, and delivers the news of that.
  void start();

  // Queues a command of the scheduler's for the next tick.
  void request(detail::ExecutorManager::Event command) { requests_.push_back(std::move(command)); }

  // Does what RemoteCluster::tick does, after the heartbeats that are due.
  void tick();

  // Gives the manager one piece of the news that is on its way, if there is any.
  void deliver_news();

  // These are faults of an executor that is alive. `destroy` picks one of the ways to end it.
  void destroy(int id);
  void send_sigterm(int id);

  [[nodiscard]] bool has_refused_jobs() const { return has_refused_jobs_; }

  // Whether no news is on its way, and no executor is starting, leaving or dead but unnoticed.
  [[nodiscard]] bool is_quiet() const;

  // Shuts the manager down, once the cluster is quiet, and checks what the scheduler was told.
  void stop();

 private:
  using Manager = detail::ExecutorManager;

  // The truth about one executor, against which the manager's commands are checked.
  struct Process {
    int launch_tick = 0;
    bool is_faulty = false;  // A fault has ended it, or keeps it from starting.
    bool has_registered = false;
    bool is_leaving = false;      // The manager has been told so, or has said so.
    bool reported_crash = false;  // The manager has had its crash report.
    bool was_stopped = false;
    bool was_lost = false;  // The scheduler has been told of its loss.
  };

  int below(std::size_t count) { return static_cast<int>(random_.below(count)); }
  Manager::Limits random_limits();
  [[nodiscard]] int staying() const;
  void step(Manager::Event event);
  void admit(detail::ExecutorId id);

  void carry_out(const Manager::Launch& launch);
  void carry_out(const Manager::Stop& stop);
  void carry_out(const Manager::RefuseJobs& refusal);
  void carry_out(const detail::ExecutorUnreachable& event) { driver_.handle(event); }
  void carry_out(const detail::ExecutorLeaving& event);
  void carry_out(const detail::ExecutorLost& loss);

  detail::Random& random_;
  ModelExecutors& executors_;
  Driver& driver_;
  Tally& tally_;

  Manager::Limits limits_;
  Manager manager_;
  int bad_launches_left_;
  bool is_broken_ = false;  // Every launch fails or hangs.

  std::map<detail::ExecutorId, Process> processes_;  // Every one that was ever launched.
  std::vector<Manager::Event> news_;
  std::vector<Manager::Event> requests_;
  int ticks_ = 0;
  int failed_starts_ = 0;  // Since an executor last registered.
  bool has_refused_jobs_ = false;
};

}  // namespace iskra::test
