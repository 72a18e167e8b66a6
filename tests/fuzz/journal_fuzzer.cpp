// The reader of a journal's segments, and the scheduler that takes up their entries.
#include "driver/journal/earlier_tasks.h"
#include "driver/journal/segment.h"
#include "driver/scheduler/scheduler.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)
using iskra::DependencyKind;
using iskra::test::require;

// A cached source, a shuffle and an action, each of three partitions.
Plan small_plan() {
  Plan plan;
  for (const NodeKind kind :
       {NodeKind::kSource, NodeKind::kShuffleWriter, NodeKind::kPerRecord, NodeKind::kAction}) {
    const auto index = static_cast<int>(plan.nodes.size());
    NodeDefinition definition{.kind = kind, .partitions = 3};
    if (kind == NodeKind::kShuffleWriter) definition.reduce_partitions = 3;
    if (index > 0) {
      definition.edges = {{index == 2 ? DependencyKind::kShuffle : DependencyKind::kOneToOne}};
    }
    PlanNode& node = plan.nodes.emplace_back(
        PlanNode{RddId{index}, std::make_shared<NodeDefinition>(std::move(definition))});
    if (index > 0) node.parents = {index - 1};
    node.fingerprint = {0, static_cast<std::uint64_t>(index)};
  }
  plan.nodes.front().level = iskra::StorageLevel::kMemoryOnly;
  return plan;
}

void segment(std::string_view bytes) { decode_segment({}, bytes); }

// No mutation would get past the signature, so this signs its input.
void entries(std::string_view bytes) {
  Segment decoded = decode_segment({}, encode_segment({}, {{}, "0", 1}, bytes));
  EarlierTasks earlier;
  for (JournalEntry& entry : decoded.entries) {
    if (auto* const task = std::get_if<FinishedTask>(&entry)) earlier.add(std::move(*task));
  }
  const auto plan = std::make_shared<Plan>(small_plan());
  Scheduler scheduler({.has_journal = true});
  scheduler.step({}, ExecutorJoined{ExecutorId{0}, 3});
  for (const Command& command :
       scheduler.step({}, JobResumed{{plan, {0, 1, 2}}, earlier.take(*plan)}).commands) {
    require(!std::holds_alternative<LogInternalError>(command));
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size, {segment, entries});
}
