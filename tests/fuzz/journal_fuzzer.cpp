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

// Random bytes hardly ever name a stage, so these flip the bits of entries that the plan accepts.
void changed_entries(std::string_view flips) {
  std::string bytes;
  for (int map = 0; map < 3; ++map) {
    bytes += encode_entry(FinishedTask{.stage = {0, 1},
                                       .first = map,
                                       .results = {""},
                                       .partition_bytes = {{map, 1}},
                                       .blocks = {{{0, 0}, map, 1, true, true, {}, {{0, 1}}}},
                                       .copy = OutputCopy{}});
  }
  for (; flips.size() >= 3; flips.remove_prefix(3)) {
    char& byte = bytes[decoded<std::uint16_t>(flips.substr(0, 2)) % bytes.size()];
    byte = static_cast<char>(byte ^ flips[2]);
  }
  entries(bytes);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size, {segment, entries, changed_entries});
}
