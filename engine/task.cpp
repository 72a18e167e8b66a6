// The methods of Compute, through which an operator reads its node's definition and opens its
// parents.
#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/task.h>
#include <iskra/error.h>

#include "core/plan/plan.h"

namespace iskra::detail {
namespace {

struct ParentPartition {
  const PlanNode* node;
  int partition;
};

// The records of several parent partitions, one after another. Each is opened only when its turn
// comes.
class Concatenation final : public Stream {
 public:
  Concatenation(Task& task, std::vector<ParentPartition> parts)
      : task_(task), parts_(std::move(parts)) {}

  RawBatch next() override {
    for (; given_ < parts_.size(); ++given_) {
      if (!current_) current_ = task_.open(*parts_[given_].node, parts_[given_].partition);
      if (const RawBatch batch = current_->next(); batch.size != 0) return batch;
      current_.reset();
      task_.check_cancelled();
    }
    return {};
  }
  Stream* trace(Trace& /*trace*/) override { return current_.get(); }

 private:
  Task& task_;
  std::vector<ParentPartition> parts_;
  std::size_t given_ = 0;
  StreamPtr current_;
};

class OneFrame final : public Stream {
 public:
  explicit OneFrame(std::string_view frame) : frame_(frame) {}
  RawBatch next() override { return as_frame(std::exchange(frame_, {})); }

 private:
  std::string_view frame_;
};

class CountedRows final : public Stream {
 public:
  CountedRows(StreamPtr stream, std::uint64_t& count) : stream_(std::move(stream)), count_(count) {}

  RawBatch next() override {
    const RawBatch batch = stream_->next();
    count_ += batch.rows;
    return batch;
  }

  Stream* trace(Trace& /*trace*/) override { return stream_.get(); }

 private:
  StreamPtr stream_;
  std::uint64_t& count_;
};

// Opens all that the partition reads through its narrow dependencies from `first` up to `end`.
StreamPtr concatenate(const Compute& compute, int first, int end) {
  Task& task = compute.task();
  std::vector<ParentPartition> parts;
  for (int dependency = first; dependency < end; ++dependency) {
    const PlanNode& parent = task.parent(compute.node(), dependency);
    for_each_parent(compute.node().definition->edges.at(dependency), compute.partition(),
                    parent.definition->partitions,
                    [&](int partition) { parts.push_back({&parent, partition}); });
  }
  if (parts.size() == 1) return task.open(*parts[0].node, parts[0].partition);
  return std::make_unique<Concatenation>(task, std::move(parts));
}

}  // namespace

void Task::throw_cancelled() { throw JobCancelled("the task was cancelled"); }

std::string_view Compute::argument_bytes() const { return node_->definition->arguments; }

std::string_view Compute::partitioner_bytes() const { return node_->definition->partitioner; }

std::size_t Compute::table_bytes() const {
  // An aggregation has read all its input, and so freed the tables upstream, before it gives a
  // record. A join still streams one side, so its table must share memory with the tables on that
  // side. `held_tables` counts those of the left side.
  if (node_->definition->kind != NodeKind::kJoin) return task_->table_bytes(1);
  int held = node_->held_tables;
  if (!is_shuffle(1) && task_->join_holds_left(*node_, partition_))
    held = std::max(held, task_->parent(*node_, 1).tables_once_open() + 1);
  return task_->table_bytes(held);
}

bool Compute::frees_tables_on_open(int dependency) const {
  const PlanNode& parent = task_->parent(*node_, dependency);
  return !is_shuffle(dependency) && parent.tables_once_open() < parent.all_tables;
}

int Compute::dependencies() const { return static_cast<int>(node_->parents.size()); }

bool Compute::is_shuffle(int dependency) const { return node_->is_shuffle(dependency); }

StreamPtr Compute::open(int dependency) const {
  switch (node_->definition->edges.at(dependency).kind) {
    case DependencyKind::kShuffle:
      return task_->open_shuffle(task_->parent(*node_, dependency), partition_);
    case DependencyKind::kOneToOne:
      return task_->open(task_->parent(*node_, dependency), partition_);
    default:
      return concatenate(*this, dependency, dependency + 1);
  }
}

StreamPtr concatenate_parents(const Compute& compute) {
  const auto [first, end] = dependencies_read(*compute.node().definition, compute.partition());
  return concatenate(compute, first, end);
}

StreamPtr count_rows(StreamPtr stream, std::uint64_t& count) {
  return stream ? std::make_unique<CountedRows>(std::move(stream), count) : nullptr;
}

StreamPtr split_frame(const Compute& compute) {
  return std::make_unique<OneFrame>(compute.split());
}

}  // namespace iskra::detail
