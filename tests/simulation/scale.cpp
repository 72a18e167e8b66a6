// Measures the real scheduler and dispatcher among many simulated executors, and prints a table.
// Tasks end in random order, one report in ten comes twice, and ten executors die.
// Messages wait on their links until the next tick, and one that many executors get is held once.
#include <fmt/core.h>
#include <iskra/detail/record/random.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include "driver/dispatcher.h"
#include "driver/scheduler/scheduler.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;

constexpr int kLosses = 10;

struct Size {
  int executors;
  int stages;
  int width;       // Partitions in each stage.
  int filled = 0;  // How many reduce partitions each map partition fills. Zero stands for all.
  bool adaptive = false;
};

std::shared_ptr<Plan> chain_of_shuffles(Size size) {
  auto plan = std::make_shared<Plan>();
  for (int stage = 0; stage < size.stages; ++stage) {
    const bool is_last = stage + 1 == size.stages;
    NodeDefinition node{.kind = is_last ? NodeKind::kAction : NodeKind::kShuffleWriter,
                        .partitions = size.width,
                        .reduce_partitions = is_last ? 0 : size.width};
    std::vector<int> parents;
    if (stage > 0) {
      node.edges.push_back({iskra::DependencyKind::kShuffle});
      parents.push_back(stage - 1);
    }
    plan->nodes.push_back(
        {RddId{stage}, std::make_shared<NodeDefinition>(node), std::move(parents)});
  }
  return plan;
}

class LargeRun {
 public:
  explicit LargeRun(Size size)
      : size_(size), tasks_(size.stages * size.width), scheduler_({.adaptive = size.adaptive}) {}

  void run() {
    for (int i = 0; i < size_.executors; ++i) join();
    std::vector<int> partitions(size_.width);
    std::iota(partitions.begin(), partitions.end(), 0);
    step(JobSubmitted{chain_of_shuffles(size_), partitions});
    for (int ended = 1; !running_.empty(); ++ended) {
      std::swap(running_[random_.below(running_.size())], running_.back());
      const LaunchTask task = std::move(running_.back());
      running_.pop_back();
      if (ended % (tasks_ / kLosses) == tasks_ / kLosses / 2) lose(task.executor);
      end(task);
      if (ended % size_.executors == 0) {
        unsent_.clear();
        step(Tick{});
      }
    }
    if (!is_right_ || !scheduler_.idle()) throw std::logic_error("the job did not end rightly");
  }

  void print() const {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const double seconds = std::chrono::duration<double>(spent_).count();
    fmt::print("| {} | {} of {} | {} | {} | {:.1f} | {:.1f} | {:.1f} | {} | {} | {} |\n",
               size_.executors, size_.stages, size_.width, tasks_, events_, seconds,
               seconds * 1e6 / events_, std::chrono::duration<double, std::milli>(longest_).count(),
               own_bytes_ >> 20, shared_bytes_ >> 20, usage.ru_maxrss >> 10);
  }

 private:
  void join() {
    wire::Peer peer;
    peer.set_id(raw(next_executor_));
    peer.set_host(fmt::format("10.0.{}.{}", peer.id() / 256, peer.id() % 256));
    peer.set_node(fmt::format("node-{}", peer.id()));
    const auto send = [this](const wire::ToExecutor& message) {
      unsent_.push_back(std::make_shared<const std::string>(message.SerializeAsString()));
      own_bytes_ += unsent_.back()->size();
    };
    const auto send_encoded = [this](EncodedMessage message) {
      shared_bytes_ += message->size();
      unsent_.push_back(std::move(message));
    };
    dispatcher_.add(peer, {send, send_encoded});
    step(ExecutorJoined{take_next(next_executor_), 2, peer.node(), peer.host()});
  }

  void lose(ExecutorId executor) {
    dispatcher_.remove(executor);
    step(ExecutorLost{executor, "was killed"});
    join();
  }

  void end(const LaunchTask& task) {
    TaskSuccess success;
    const int reducers = task.plan->nodes[task.node].definition->reduce_partitions;
    const int filled = size_.filled == 0 ? reducers : std::min(size_.filled, reducers);
    for (const int partition : task.partitions) {
      success.results.push_back(std::to_string(partition));
      for (int i = 0; i < filled; ++i) {
        success.partition_bytes.emplace_back((partition + i * (reducers / filled)) % reducers, 1);
      }
    }
    if (random_.below(10) == 0) step(TaskEnded{task.attempt, success});
    step(TaskEnded{task.attempt, std::move(success)});
  }

  void step(Event event) {
    const auto start = Clock::now();
    for (Command& command : scheduler_.step(Time{++events_}, std::move(event)).commands) {
      if (auto* const task = std::get_if<LaunchTask>(&command)) {
        dispatcher_.launch(*task, scheduler_.outputs());
        running_.push_back(std::move(*task));
      } else if (const auto* const finish = std::get_if<FinishJob>(&command)) {
        is_right_ = std::ssize(finish->results) == size_.width;
        for (int i = 0; is_right_ && i < size_.width; ++i)
          is_right_ = finish->results[i] == std::to_string(i);
      }
    }
    const Clock::duration taken = Clock::now() - start;
    spent_ += taken;
    longest_ = std::max(longest_, taken);
  }

  Size size_;
  int tasks_;
  Random random_{1, 0};
  Scheduler scheduler_;
  Dispatcher dispatcher_;
  ExecutorId next_executor_{};
  std::vector<LaunchTask> running_;
  int events_ = 0;
  Clock::duration spent_{};
  Clock::duration longest_{};
  std::vector<EncodedMessage> unsent_;
  std::uint64_t own_bytes_ = 0;     // Of messages that were made for one executor.
  std::uint64_t shared_bytes_ = 0;  // Of plans and locations, once for each executor that got them.
  bool is_right_ = false;
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): an abort is the failure.
  fmt::print(
      "| Executors | Stages | Tasks | Events | Seconds | µs per event | Longest event, ms | MiB of "
      "launches | MiB of plans and locations | Peak MiB |\n");
  fmt::print("|---|---|---|---|---|---|---|---|---|---|\n");
  for (const Size size : {Size{100, 1, 100'000}, Size{1000, 1, 100'000}, Size{1000, 1, 1'000'000},
                          Size{100, 50, 2000}, Size{1000, 50, 2000}, Size{1000, 500, 2000},
                          Size{10'000, 2, 100'000, 100, true}}) {
    (void)std::fflush(stdout);
    if (fork() == 0) {  // So that each has a peak of its own.
      LargeRun run(size);
      run.run();
      run.print();
      return 0;
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) return 1;
  }
}
