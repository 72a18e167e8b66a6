#include "driver/dispatcher.h"

#include "driver/scheduler/planner.h"

namespace iskra::detail {
namespace {

BlockCopy copy_of(const wire::CachedBlock& block) {
  return {{RddId{block.rdd()}, block.partition()}, block.checksum(), ExecutorId{block.peer().id()}};
}

std::vector<AccumulatorUpdate> updates_of(
    google::protobuf::RepeatedPtrField<wire::AccumulatorUpdate>& list) {
  std::vector<AccumulatorUpdate> updates;
  for (wire::AccumulatorUpdate& update : list) {
    updates.push_back({AccumulatorId{update.id()}, std::move(*update.mutable_total())});
  }
  return updates;
}

BlockUse use_of(wire::BlockUse& in) {
  BlockUse use{copy_of(in.block()).block, in.block().checksum(), in.built(), in.kept()};
  for (const int reader : in.readers()) use.readers.push_back(RddId{reader});
  use.accumulators = updates_of(*in.mutable_accumulators());
  use.bytes = in.bytes();
  return use;
}

TaskOutcome outcome_of(wire::TaskEnd& report) {
  if (report.has_oversized_result()) return OversizedResult{};
  if (report.has_fetch_failure()) {
    const wire::FetchFailure& failure = report.fetch_failure();
    // The wire has one message for both, and names no map when a cached block was missing.
    if (failure.map() < 0) return MissingBlock{failure.message()};
    return FetchFailure{ShuffleId{failure.shuffle()}, failure.map(), AttemptId{failure.attempt()},
                        failure.message(), ExecutorId{failure.holder()}};
  }
  if (!report.has_success()) return TaskFailure{report.failure()};
  wire::Success& in = *report.mutable_success();
  TaskSuccess success{std::move(*in.mutable_result()),
                      {in.block_bytes().begin(), in.block_bytes().end()},
                      in.checksum(),
                      updates_of(*in.mutable_accumulators())};
  for (wire::BlockUse& use : *in.mutable_blocks()) success.blocks.push_back(use_of(use));
  return success;
}

}  // namespace

TaskEnded to_event(wire::TaskEnd& report) {
  const wire::Metrics& metrics = report.metrics();
  TaskEnded event{
      AttemptId{report.attempt()},
      outcome_of(report),
      {metrics.thread(), metrics.local_bytes(), metrics.remote_bytes(), metrics.other_node_bytes(),
       metrics.written_bytes(), metrics.spilled_bytes(), metrics.peak_memory_bytes()}};
  for (const wire::CachedBlock& block : report.gone()) event.gone.push_back(copy_of(block));
  return event;
}

OutputMoved to_event(const wire::Move& report, ExecutorId sender) {
  return {{ShuffleId{report.shuffle()}, report.map(), AttemptId{report.attempt()},
           ExecutorId{report.from().id()}, sender},
          report.copied()};
}

void Dispatcher::add(const wire::Peer& peer, ExecutorLink link) {
  executors_[ExecutorId{peer.id()}] = {peer, std::move(link)};
}

void Dispatcher::launch(const LaunchTask& task, const OutputTracker& outputs) {
  ExecutorState& executor = executors_.at(task.executor);
  const Plan& plan = *task.plan;
  if (executor.plans.insert(plan.id).second) {
    wire::ToExecutor message;
    encode_plan(plan, *message.mutable_plan());
    executor.link(std::move(message));
  }
  wire::ToExecutor message;
  wire::Launch& launch = *message.mutable_launch();
  launch.set_attempt(raw(task.attempt));
  launch.set_plan(raw(plan.id));
  launch.set_node(task.node);
  launch.set_stage(raw(task.stage));
  launch.set_partition(task.partition);
  launch.set_attempt_number(task.attempt_number);
  launch.set_result_limit(task.result_limit);
  std::set<ShuffleId> shuffles;
  // The task is told of every split, cached block and shuffle that it may read. The walk goes on
  // past a cached block, since the block may be gone by the time the task looks for it.
  walk_task(plan, task.node, task.partition, [&](const PlanNode& node, int partition) {
    if (!node.definition->splits.empty()) {
      wire::Split& split = *launch.add_splits();
      split.set_rdd(raw(node.id));
      split.set_partition(partition);
      split.set_data(node.definition->splits[partition]);
    }
    if (const auto copy =
            node.is_cached() ? outputs.blocks().find({node.id, partition}) : std::nullopt) {
      wire::CachedBlock& block = *launch.add_cached();
      block.set_rdd(raw(node.id));
      block.set_partition(partition);
      block.set_checksum(copy->checksum);
      *block.mutable_peer() = executors_.at(copy->holder).peer;
    }
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      if (node.is_shuffle(edge)) shuffles.insert(plan.nodes[node.parents[edge]].shuffle());
    }
    return true;
  });
  for (const ShuffleId shuffle : shuffles) {
    send_locations(executor, shuffle, outputs.shuffle(shuffle));
    launch.add_shuffles(raw(shuffle));
  }
  executor.link(std::move(message));
}

void Dispatcher::send_locations(ExecutorState& executor, ShuffleId id,
                                const ShuffleState& shuffle) {
  const auto [sent, is_first] = executor.locations.try_emplace(id, shuffle.epoch);
  if (!is_first && std::exchange(sent->second, shuffle.epoch) == shuffle.epoch) return;
  auto& [epoch, bytes] = locations_[id];
  if (std::exchange(epoch, shuffle.epoch) != shuffle.epoch) {
    bytes = locations_of(id, shuffle).SerializeAsString();
  }
  wire::ToExecutor message;
  message.set_locations(bytes);
  executor.link(std::move(message));
}

wire::Locations Dispatcher::locations_of(ShuffleId id, const ShuffleState& shuffle) const {
  wire::Locations locations;
  locations.set_shuffle(raw(id));
  // An incomplete shuffle lists no output. A task reads one only if a cached block has gone, and it
  // then reports that block as missing.
  for (const std::optional<MapOutput>& output : shuffle.outputs) {
    if (!output || shuffle.missing != 0) break;
    locations.add_executors(raw(output->executor));
    locations.add_attempts(raw(output->attempt));
  }
  for (const auto& [holder, count] : shuffle.holders) {
    if (holder != kSharedVolume) *locations.add_peers() = executors_.at(holder).peer;
  }
  return locations;
}

void Dispatcher::send(ExecutorId executor, wire::ToExecutor message) {
  const auto found = executors_.find(executor);
  if (found != executors_.end()) found->second.link(std::move(message));
}

void Dispatcher::kill(const KillTask& task) {
  wire::ToExecutor message;
  message.set_kill(raw(task.attempt));
  send(task.executor, std::move(message));
}

void Dispatcher::move(const Move& move) {
  wire::ToExecutor message;
  wire::Move& order = *message.mutable_move();
  order.set_shuffle(raw(move.shuffle));
  order.set_map(move.map);
  order.set_attempt(raw(move.attempt));
  *order.mutable_from() = executors_.at(move.from).peer;
  send(move.to, std::move(message));
}

void Dispatcher::drop_rdd(RddId rdd) {
  wire::ToExecutor message;
  message.set_drop_rdd(raw(rdd));
  locations_.erase(ShuffleId{raw(rdd)});
  for (auto& [executor, state] : executors_) {
    state.locations.erase(ShuffleId{raw(rdd)});
    state.link(message);
  }
}

void Dispatcher::drop_plan(JobId job) {
  wire::ToExecutor message;
  message.set_drop_plan(raw(job));
  for (auto& [executor, state] : executors_) {
    if (state.plans.erase(job) != 0) state.link(message);
  }
}

void Dispatcher::send_broadcast(ExecutorId executor, BroadcastId id, std::string bytes) {
  wire::ToExecutor message;
  message.mutable_broadcast()->set_id(raw(id));
  message.mutable_broadcast()->set_data(std::move(bytes));
  send(executor, std::move(message));
}

void Dispatcher::drop_broadcast(BroadcastId id) {
  wire::ToExecutor message;
  message.set_drop_broadcast(raw(id));
  for (auto& [executor, state] : executors_) state.link(message);
}

}  // namespace iskra::detail
