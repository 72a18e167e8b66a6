#include "driver/scheduler/outputs/resumption.h"

#include <fmt/core.h>

#include <algorithm>

#include "driver/scheduler/planner.h"

namespace iskra::detail::scheduling {
namespace {

// A journal is authenticated only on Kubernetes, so no number in it is trusted as an index.
bool fits(const Stage& stage, const FinishedTask& task) {
  const auto is_block = [&](const auto& filled) {
    return filled.first >= 0 && filled.first < stage.last_node().definition->reduce_partitions;
  };
  return task.first >= 0 && !task.results.empty() &&
         std::ssize(task.results) <= stage.partitions - task.first &&
         std::ranges::all_of(task.partition_bytes, is_block);
}

}  // namespace

// A stage that can take up tasks.
struct Resumption::Target {
  Outcome outcome;
  bool has_planned_pieces = false;
};

Resumption::Sources::Sources(const Stage& stage) : job(stage.job().id()) {
  const Plan& plan = stage.plan();
  for (const int writer : shuffles_read(plan, stage.end())) {
    shuffles.emplace_back(plan.nodes[writer].shuffle(), plan.nodes[writer].fingerprint[0]);
  }
  for (const int index : stage_nodes(plan, stage.end())) {
    const PlanNode& node = plan.nodes[index];
    if (node.is_cached() || node.definition->kind == NodeKind::kCheckpointSource) {
      stored += node.fingerprint[0];
    }
    if (!node.is_cached() && index != stage.end()) continue;
    fingerprints.emplace(node.id, node.fingerprint);
    ids.emplace(node.fingerprint, node.id);
  }
}

Resumption::Sources& Resumption::sources_of(const Stage& stage) {
  Sources& sources = sources_.try_emplace(stage.id, stage).first->second;
  if (sources.job != stage.job().id()) sources = Sources(stage);
  return sources;
}

// These are sums, because the order of a plan's nodes may differ between runs.
std::uint64_t Resumption::inputs_version(const Stage& stage) {
  const Sources& sources = sources_of(stage);
  std::uint64_t version = sources.stored;
  for (const auto& [id, name] : sources.shuffles) {
    version += hash_of_words(name, outputs_.shuffle(id).version);
  }
  return version;
}

std::uint64_t Resumption::pieces_version(const Stage& stage) {
  Sources& sources = sources_of(stage);
  if (std::exchange(sources.pieces, stage.pieces) == stage.pieces) return sources.pieces_version;
  Writer out;
  for (const Piece& piece : *stage.pieces) {
    out.write(piece.partition);
    if (!piece.maps) continue;
    for (const auto& [id, name] : sources.shuffles) {
      if (id == piece.maps->shuffle) out.write(name);
    }
    out.write(std::pair(piece.maps->first, piece.maps->end));
  }
  return sources.pieces_version = fingerprint_of_bytes(out.bytes())[0];
}

std::optional<FinishedTask> Resumption::describe(const Attempt& attempt,
                                                 const TaskSuccess& success) {
  const Stage& stage = *attempt.stage;
  std::uint64_t result_bytes = stage.shuffle ? 0 : stage.job().result_bytes();
  for (const std::string& result : success.results) result_bytes += result.size();
  if (result_bytes > kMostRecordedResultBytes) return std::nullopt;

  FinishedTask task{.stage = stage.last_node().fingerprint,
                    .inputs = inputs_version(stage),
                    .pieces = pieces_version(stage),
                    .first = raw(attempt.partition),
                    .is_whole = attempt.is_whole,
                    .results = success.results,
                    .partition_bytes = success.partition_bytes,
                    .checksum = success.checksum,
                    .accumulators = success.accumulators,
                    .copy = success.copy};
  // An attempt that began under an older job's plan may have used a cache that this plan lacks.
  const std::map<RddId, Fingerprint>& known = sources_of(stage).fingerprints;
  for (const BlockUse& use : success.blocks) {
    if (!known.contains(use.block.rdd)) return std::nullopt;
    FinishedTask::Block& block = task.blocks.emplace_back(
        FinishedTask::Block{known.at(use.block.rdd), use.block.partition, use.checksum, use.built,
                            use.kept, use.accumulators});
    for (const RddId reader : use.readers) {
      if (!known.contains(reader)) return std::nullopt;
      block.readers.push_back(known.at(reader));
    }
  }
  return task;
}

std::vector<Resumption::Outcome> Resumption::take_up(
    const std::vector<Stage*>& stages, std::vector<FinishedTask> tasks,
    const std::function<void(Stage&)>& plan_pieces) {
  std::map<Fingerprint, Target> targets;
  for (Stage* const stage : stages) {
    // What this run has begun by itself is left alone.
    const bool has_begun =
        stage->jobs.size() > 1 || (stage->shuffle && outputs_.has_records(*stage->shuffle));
    if (!has_begun) targets.emplace(stage->last_node().fingerprint, Target{{stage}});
  }
  std::erase_if(tasks, [&](const FinishedTask& task) { return !targets.contains(task.stage); });

  // A task usually comes after those that it has read from, but not if one of them has run again.
  for (bool has_taken = true; has_taken;) {
    std::vector<FinishedTask> left;
    for (FinishedTask& task : tasks) {
      if (!try_task(targets.at(task.stage), task, plan_pieces)) left.push_back(std::move(task));
    }
    has_taken = left.size() < tasks.size();
    tasks = std::move(left);
  }
  for (const FinishedTask& task : tasks) ++targets.at(task.stage).outcome.refused;

  std::vector<Outcome> outcomes;
  for (const auto& [fingerprint, target] : targets) {
    if (target.outcome.tasks + target.outcome.refused > 0) outcomes.push_back(target.outcome);
  }
  std::ranges::sort(outcomes, {}, [](const Outcome& outcome) { return outcome.stage->id; });
  return outcomes;
}

// A block that the task has only read counts once the task that built it has been taken up. That
// task knows which other blocks went into it.
std::optional<std::vector<BlockUse>> Resumption::consistent_blocks(const Stage& stage,
                                                                   const FinishedTask& task) {
  const std::map<Fingerprint, RddId>& ids = sources_of(stage).ids;
  std::vector<BlockUse> uses;
  for (const FinishedTask::Block& block : task.blocks) {
    if (!ids.contains(block.rdd)) return std::nullopt;
    BlockUse& use = uses.emplace_back(BlockUse{.block = {ids.at(block.rdd), block.partition},
                                               .checksum = block.checksum,
                                               .built = block.built,
                                               .kept = block.kept,
                                               .accumulators = block.accumulators});
    if (outputs_.blocks().compare(use) != BlockTracker::Version::kConsistent) return std::nullopt;
    for (const Fingerprint& reader : block.readers) {
      if (!ids.contains(reader)) return std::nullopt;
      use.readers.push_back(ids.at(reader));
    }
  }
  return uses;
}

bool Resumption::try_task(Target& target, FinishedTask& task,
                          const std::function<void(Stage&)>& plan_pieces) {
  Stage& stage = *target.outcome.stage;
  if (task.inputs != inputs_version(stage)) return false;
  // The sizes of the stage's input are known only now.
  if (!std::exchange(target.has_planned_pieces, true)) plan_pieces(stage);
  if (task.pieces != pieces_version(stage)) return false;
  if (!fits(stage, task)) return false;
  std::optional<std::vector<BlockUse>> blocks = consistent_blocks(stage, task);
  if (!blocks) return false;
  TaskSuccess success{task.results,      task.partition_bytes, task.checksum,
                      task.accumulators, std::move(*blocks),   task.copy};
  if (!stage.shuffle && !failures_.has_room_for(stage.job(), success)) return false;

  const PartitionIndex first{task.first};
  drop_repeated_updates(stage, first, success);
  for (BlockUse& use : success.blocks) {
    use.kept = false;
    outputs_.blocks().record(use, ExecutorId{});
  }
  stage.job().add_accumulators(stage.last_node().id, first, success);
  if (stage.shuffle) {
    outputs_.add_lost_output(*stage.shuffle, task.first, success, task.is_whole);
    outputs_.remove_mismatched_pieces(*stage.shuffle, task.first);
    if (!success.copy) ++target.outcome.without_copy;
  } else {
    stage.job().add_results(first, std::move(success.results));
  }
  ++target.outcome.tasks;
  target.outcome.partitions += static_cast<int>(task.results.size());
  return true;
}

void Resumption::drop_repeated_updates(const Stage& stage, PartitionIndex first,
                                       TaskSuccess& success) {
  const JobId job = stage.job().id();
  const auto is_repeated = [&](RddId rdd, int partition) {
    return counted_in_[rdd].try_emplace(partition, job).first->second != job;
  };
  for (int i = 0; stage.shuffle && i < std::ssize(success.results); ++i) {
    if (is_repeated(stage.last_node().id, raw(first) + i)) success.accumulators.clear();
  }
  for (BlockUse& use : success.blocks) {
    if (!use.built || !use.kept || !sources_of(stage).fingerprints.contains(use.block.rdd))
      continue;
    if (is_repeated(use.block.rdd, use.block.partition)) use.accumulators.clear();
  }
}

std::string describe(const Resumption::Outcome& outcome) {
  const Stage& stage = *outcome.stage;
  std::string text = fmt::format("stage {} resumed: {} of {} {}", raw(stage.id), outcome.partitions,
                                 stage.partitions, stage.pieces ? "pieces" : "partitions");
  if (outcome.without_copy > 0) {
    text += fmt::format("; the output of {} task{} is no longer kept", outcome.without_copy,
                        outcome.without_copy == 1 ? "" : "s");
  }
  if (outcome.refused > 0) {
    text += fmt::format(
        "; {} finished task{} must run again, since the data that they read has "
        "changed or is not in the journal",
        outcome.refused, outcome.refused == 1 ? "" : "s");
  }
  return fmt::format("{} [{}]", text, stage.name());
}

}  // namespace iskra::detail::scheduling
