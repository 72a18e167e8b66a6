#include "driver/dispatcher.h"

#include "driver/scheduler/jobs/join_planner.h"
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
    return FetchFailure{ShuffleId{failure.shuffle()}, failure.map(),
                        AttemptId{failure.attempt()}, failure.message(),
                        ExecutorId{failure.holder()}, failure.is_damaged()};
  }
  if (!report.has_success()) return TaskFailure{report.failure()};
  wire::Success& in = *report.mutable_success();
  TaskSuccess success{.checksum = in.checksum(),
                      .accumulators = updates_of(*in.mutable_accumulators())};
  for (std::string& result : *in.mutable_results()) success.results.push_back(std::move(result));
  for (int i = 0; i < std::min(in.filled_blocks_size(), in.block_bytes_size()); ++i) {
    success.partition_bytes.emplace_back(in.filled_blocks(i), in.block_bytes(i));
  }
  if (in.block_rows_size() == std::ssize(success.partition_bytes)) {
    success.partition_rows.assign(in.block_rows().begin(), in.block_rows().end());
  }
  for (wire::BlockUse& use : *in.mutable_blocks()) success.blocks.push_back(use_of(use));
  if (in.has_copy()) {
    success.copy = {AttemptId{in.copy().attempt()}, in.copy().size(), in.copy().digest()};
  }
  return success;
}

}  // namespace

TaskEnded to_event(wire::TaskEnd& report) {
  const wire::Metrics& metrics = report.metrics();
  TaskEnded event{AttemptId{report.attempt()},
                  outcome_of(report),
                  {metrics.thread(), metrics.local_bytes(), metrics.remote_bytes(),
                   metrics.other_node_bytes(), metrics.written_bytes(), metrics.spilled_bytes(),
                   metrics.peak_memory_bytes(), metrics.input_rows(), metrics.saved_rows()}};
  for (const wire::CachedBlock& block : report.gone()) event.gone.push_back(copy_of(block));
  event.last_started = report.last_started();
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

bool Dispatcher::remove(ExecutorId executor) {
  const bool was_added = executors_.erase(executor) > 0;
  std::erase_if(unsent_answers_, [&](const auto& entry) { return entry.first.second == executor; });
  start_fetches(broadcast_sources_.remove(executor));
  return was_added;
}

void Dispatcher::keep_copies(std::string folder, bool is_authenticated) {
  copy_folder_ = std::move(folder);
  authenticates_copies_ = is_authenticated;
}

void Dispatcher::launch(const LaunchTask& task, const OutputTracker& outputs) {
  ExecutorState& executor = executors_.at(task.executor);
  const Plan& plan = *task.plan;
  if (executor.plans.insert(plan.id).second) send_plan(executor, plan);
  wire::ToExecutor message;
  wire::Launch& launch = *message.mutable_launch();
  launch.set_attempt(raw(task.attempt));
  launch.set_plan(raw(plan.id));
  launch.set_node(task.node);
  launch.set_stage(raw(task.stage));
  launch.mutable_partitions()->Add(task.partitions.begin(), task.partitions.end());
  launch.set_attempt_number(task.attempt_number);
  launch.set_result_limit(task.result_limit);
  launch.set_map(task.map);
  launch.set_time_slice_ms(task.time_slice / std::chrono::milliseconds(1));
  launch.set_is_empty(task.is_empty);
  launch.set_copy_folder(copy_folder_);
  launch.set_authenticates_copies(authenticates_copies_);
  if (task.restore) {
    launch.mutable_restore()->set_attempt(raw(task.restore->attempt));
    launch.mutable_restore()->set_size(task.restore->size);
    launch.mutable_restore()->set_digest(task.restore->digest);
    return executor.link.send(std::move(message));
  }
  if (task.piece) {
    launch.mutable_piece()->set_shuffle(raw(task.piece->shuffle));
    launch.mutable_piece()->set_first(task.piece->first);
    launch.mutable_piece()->set_end(task.piece->end);
  }
  const auto peer_of = [this](ExecutorId id) -> const wire::Peer& {
    return executors_.at(id).peer;
  };
  for (const ShuffleId id : describe_input(task, outputs, launch)) {
    // A task reads an incomplete shuffle only if a cached block has gone. Without locations, it
    // reports that block as missing.
    const ShuffleState& shuffle = outputs.shuffle(id);
    if (shuffle.missing != 0) continue;
    const EncodedMessage news =
        locations_[id].catch_up(id, shuffle, executor.locations[id], peer_of);
    if (news) send_encoded(executor, news);
    launch.add_shuffles(raw(id));
  }
  executor.link.send(std::move(message));
}

void Dispatcher::send_plan(const ExecutorState& executor, const Plan& plan) {
  const auto message = [&] {
    wire::ToExecutor result;
    encode_plan(plan, *result.mutable_plan());
    return result;
  };
  if (!executor.link.send_encoded) return executor.link.send(message());
  EncodedMessage& encoded = plans_[plan.id];
  if (!encoded) encoded = std::make_shared<const std::string>(message().SerializeAsString());
  executor.link.send_encoded(encoded);
}

// The task is told of every split, cached block and shuffle that it may read. The walk goes on past
// a cached block, since the block may be gone by the time the task looks for it.
std::set<ShuffleId> Dispatcher::describe_input(const LaunchTask& task, const OutputTracker& outputs,
                                               wire::Launch& launch) const {
  const Plan& plan = *task.plan;
  std::set<ShuffleId> shuffles;
  // The partitions of a cartesian product share their parents, which are described once.
  std::set<PartitionOf> described;
  const auto visit = [&](const PlanNode& node, int partition) {
    const bool has_splits = !node.definition->splits.empty();
    if (task.partitions.size() > 1 && (has_splits || node.is_cached()) &&
        !described.insert({node.id, partition}).second) {
      return false;
    }
    if (has_splits) {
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
    if (task.adapts_joins && scheduling::holds_left(plan, node, partition, outputs)) {
      wire::HeldLeft& join = *launch.add_held_left();
      join.set_rdd(raw(node.id));
      join.set_partition(partition);
    }
    for_each_shuffle(plan, node,
                     [&](const PlanNode& writer) { shuffles.insert(writer.shuffle()); });
    return true;
  };
  for (const int partition : task.partitions)
    walk_task(plan, task.node, partition, std::cref(visit));
  return shuffles;
}

void Dispatcher::send_encoded(const ExecutorState& executor, const EncodedMessage& message) {
  if (executor.link.send_encoded) return executor.link.send_encoded(message);
  wire::ToExecutor parsed;
  parsed.ParseFromString(*message);
  executor.link.send(std::move(parsed));
}

void Dispatcher::send(ExecutorId executor, wire::ToExecutor message) {
  const auto found = executors_.find(executor);
  if (found != executors_.end()) found->second.link.send(std::move(message));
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
    state.link.send(message);
  }
}

void Dispatcher::drop_plan(JobId job) {
  wire::ToExecutor message;
  message.set_drop_plan(raw(job));
  plans_.erase(job);
  for (auto& [executor, state] : executors_) {
    if (state.plans.erase(job) != 0) state.link.send(message);
  }
}

void Dispatcher::offer_broadcast(ExecutorId executor, wire::BroadcastSource answer) {
  if (!executors_.contains(executor)) return;
  if (answer.has_data() || answer.size() == 0) {
    wire::ToExecutor message;
    *message.mutable_broadcast() = std::move(answer);
    return send(executor, std::move(message));
  }
  const BroadcastId id{answer.id()};
  unsent_answers_[{id, executor}] = std::move(answer);
  start_fetches(broadcast_sources_.want(id, executor));
}

void Dispatcher::broadcast_fetched(ExecutorId executor, const wire::BroadcastFetched& report) {
  using Outcome = BroadcastSources::Outcome;
  Outcome outcome = Outcome::kAbandoned;
  if (report.outcome() == wire::BroadcastFetched::STORED) outcome = Outcome::kStored;
  if (report.outcome() == wire::BroadcastFetched::SOURCE_FAILED) outcome = Outcome::kSourceFailed;
  start_fetches(broadcast_sources_.finish(BroadcastId{report.id()}, executor, outcome));
}

void Dispatcher::start_fetches(const std::vector<BroadcastSources::Fetch>& fetches) {
  for (const BroadcastSources::Fetch& fetch : fetches) {
    wire::ToExecutor message;
    wire::BroadcastSource& answer = *message.mutable_broadcast();
    answer = std::move(unsent_answers_.extract({fetch.id, fetch.executor}).mapped());
    if (fetch.source) {
      *answer.mutable_peer() = executors_.at(*fetch.source).peer;
    } else {
      answer.set_driver(true);
    }
    send(fetch.executor, std::move(message));
  }
}

void Dispatcher::drop_broadcast(BroadcastId id) {
  wire::ToExecutor message;
  message.set_drop_broadcast(raw(id));
  for (auto& [executor, state] : executors_) state.link.send(message);
  start_fetches(broadcast_sources_.forget_copies(id));
}

}  // namespace iskra::detail
