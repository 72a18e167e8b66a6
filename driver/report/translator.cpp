// Builds the record for each kind of notice. Errors, reasons and the names of RDDs pass through
// Secrets on the way.
#include "driver/report/translator.h"

#include <algorithm>
#include <array>
#include <span>

#include "driver/scheduler/planner.h"

namespace iskra::detail::ui {
namespace {

// How many skipped stages a job's record describes. Each job of a loop has the stages of all
// earlier rounds, so a log of them all would grow quadratically.
constexpr int kMostSkippedStages = 20;
constexpr std::size_t kMostRddsOfStage = 100;
constexpr std::size_t kMostStepsOfRdd = 30;
constexpr std::size_t kLongestLabel = 1000;

}  // namespace

record::SkewFound record_of(const SkewFound& notice) {
  return {raw(notice.stage), notice.partition, notice.operation,   notice.site,
          notice.bytes,      notice.rows,      notice.usual_bytes, notice.usual_rows};
}

// An error as a record holds it. An empty text there means success, so an error never gets one.
std::string Translator::text_of(const std::optional<std::string>& error) const {
  if (!error) return {};
  return error->empty() ? "an error without a message" : secrets_.hidden_in(*error);
}

record::Stage Translator::outline(const Plan& plan, const StageInfo& stage) const {
  static constexpr std::array kLevels{"", "memory", "disk", "memory and disk"};
  record::Stage result{raw(stage.id), stage.name, stage.tasks, stage.shuffle.has_value()};
  for (const StageId parent : stage.parents) result.parents.push_back(raw(parent));
  std::vector<int> members = stage_nodes(plan, stage.end);
  const std::size_t count = members.size();
  members.resize(std::min(count, kMostRddsOfStage));
  result.omitted_rdds = static_cast<int>(count - members.size());
  std::ranges::sort(members);
  for (const int member : members) {
    const PlanNode& node = plan.nodes[member];
    record::Rdd& rdd = result.rdds.emplace_back(record::Rdd{
        raw(node.id), node.definition->operation, node.definition->site,
        secrets_.hidden_in(node.name), node.definition->partitions, kLevels.at(raw(node.level))});
    for (const int parent : node.parents) rdd.parents.push_back(raw(plan.nodes[parent].id));
    const std::span steps(node.definition->fused_steps);
    for (const FusedStep& step : steps.last(std::min(steps.size(), kMostStepsOfRdd))) {
      rdd.steps.push_back({step.id, step.operation, step.site});
    }
  }
  return result;
}

Translator::Event Translator::on(const JobStarted& notice) {
  jobs_.insert(notice.job);
  const auto label = [this](const std::string& text) {
    return text.empty() ? text : secrets_.hidden_in(text).substr(0, kLongestLabel);
  };
  record::JobStarted job{.job = raw(notice.job),
                         .group = label(notice.labels.group),
                         .description = label(notice.labels.description),
                         .language = std::string(notice.labels.is_python ? kPython : kCpp)};
  // Walk back from the job's last stage. A stage runs if a running stage needs it and its output is
  // not complete, and every other stage is skipped.
  std::set<StageId> needed{notice.stages.back().id};
  int skipped = 0;
  for (auto stage = notice.stages.rbegin(); stage != notice.stages.rend(); ++stage) {
    const bool runs = needed.contains(stage->id) && !stage->complete;
    if (runs) needed.insert(stage->parents.begin(), stage->parents.end());
    if (!runs && ++skipped > kMostSkippedStages) {
      ++job.omitted_stages;
    } else {
      job.stages.emplace_back(outline(*notice.plan, *stage)).skipped = !runs;
    }
  }
  std::ranges::reverse(job.stages);
  return job;
}

Translator::Event Translator::on(const JobEnded& notice) {
  jobs_.erase(notice.job);
  return record::JobEnded{raw(notice.job), text_of(notice.error), notice.cancelled};
}

Translator::Event Translator::on(const StageStarted& notice) {
  return record::StageStarted{raw(notice.stage), notice.name, notice.tasks};
}

Translator::Event Translator::on(const TasksPlanned& notice) {
  return record::TasksPlanned{raw(notice.stage), notice.choices};
}

Translator::Event Translator::on(const OutputLost& notice) {
  return record::OutputLost{raw(notice.stage), notice.partitions, notice.missing};
}

Translator::Event Translator::on(const AccumulatorChanged& notice) {
  return record::AccumulatorChanged{raw(notice.id), notice.site, notice.value};
}

Translator::Event Translator::on(const StageEnded& notice) {
  return record::StageEnded{raw(notice.stage), notice.complete};
}

Translator::Event Translator::on(const TaskStarted& notice) {
  return record::TaskStarted{raw(notice.attempt),  raw(notice.stage),  notice.partition,
                             raw(notice.executor), notice.speculative, notice.partitions};
}

Translator::Event Translator::on(const TaskFinished& notice) const {
  const TaskMetrics& metrics = notice.metrics;
  return record::TaskEnded{.attempt = raw(notice.attempt),
                           .error = text_of(notice.error),
                           .shuffle_read_bytes = metrics.local_bytes + metrics.remote_bytes,
                           .shuffle_remote_bytes = metrics.remote_bytes,
                           .shuffle_written_bytes = metrics.written_bytes,
                           .spilled_bytes = metrics.spilled_bytes,
                           .peak_memory_bytes = metrics.peak_memory_bytes,
                           .partitions = notice.error ? 1 : notice.partitions,
                           .rows_read = metrics.input_rows + metrics.shuffle_read_rows,
                           .rows_written = metrics.saved_rows + metrics.shuffle_written_rows,
                           .restored = notice.restored};
}

Translator::Event Translator::on(const TaskKilled& notice) {
  return record::TaskEnded{.attempt = raw(notice.attempt), .killed = true};
}

Translator::Event Translator::on(const ExecutorJoined& notice) {
  return record::ExecutorJoined{raw(notice.executor), notice.node, notice.host, notice.process,
                                notice.slots};
}

Translator::Event Translator::on(const ExecutorLeaving& notice) const {
  return record::ExecutorLeaving{raw(notice.executor), secrets_.hidden_in(notice.reason)};
}

Translator::Event Translator::on(const ExecutorLost& notice) const {
  return record::ExecutorEnded{raw(notice.executor), secrets_.hidden_in(notice.reason),
                               notice.cause != ExecutorLost::Cause::kLeft};
}

Translator::Event Translator::on(const BlockKept& notice) {
  cached_.insert(notice.block.rdd);
  return record::BlockCached{raw(notice.block.rdd), notice.block.partition, raw(notice.holder),
                             notice.bytes};
}

Translator::Event Translator::on(const BlockGone& notice) {
  return record::BlockDropped{raw(notice.block.rdd), notice.block.partition, raw(notice.holder)};
}

Translator::Event Translator::on(const DropRdd& notice) {
  // An RDD that has never had a cached block is a shuffle's output, which the UI does not track.
  if (cached_.erase(notice.rdd) == 0) return std::nullopt;
  return record::RddDropped{raw(notice.rdd)};
}

Translator::Event Translator::on(const RolledBack& notice) {
  return record::RolledBack{notice.name, notice.partition};
}

Translator::Event Translator::on(const Resumed& notice) const {
  record::Resumed note{secrets_.hidden_in(notice.text), notice.tasks, notice.is_loss};
  if (notice.stage) note.stage = raw(*notice.stage);
  return note;
}

}  // namespace iskra::detail::ui
