// How an operator reaches its parents, and the operators that need not know the record's type.
#include "executor/operators.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "executor/block_readers.h"
#include "executor/task_attempt.h"
#include "storage/checkpoint_file.h"
#include "storage/text_input.h"

namespace iskra::detail {
namespace {

TaskAttempt& attempt_of(const Compute& compute) {
  return static_cast<TaskAttempt&>(compute.task());
}

// Parent partitions one after another. Each is opened when its turn comes.
class Concatenation final : public Stream {
 public:
  using Part = std::pair<int, int>;  // A dependency, and a partition of it.

  Concatenation(const Compute& compute, std::vector<Part> parts)
      : compute_(compute), parts_(std::move(parts)) {}

  RawBatch next() override {
    for (; given_ < parts_.size(); ++given_) {
      if (!current_) current_ = compute_.open_parent(parts_[given_].first, parts_[given_].second);
      if (const RawBatch batch = current_->next(); batch.size != 0) return batch;
      current_.reset();
      compute_.task().check_cancelled();
    }
    return {};
  }

 private:
  Compute compute_;
  std::vector<Part> parts_;
  std::size_t given_ = 0;
  StreamPtr current_;
};

// The numbers of later partitions were fixed when this one had `expected` records.
class CheckedCount final : public Stream {
 public:
  CheckedCount(StreamPtr records, std::int64_t expected, const Compute& compute)
      : records_(std::move(records)), expected_(expected), compute_(compute) {}

  RawBatch next() override {
    const RawBatch batch = records_->next();
    seen_ += static_cast<std::int64_t>(batch.size);
    if (seen_ == expected_ || (seen_ < expected_ && batch.size != 0)) return batch;
    throw UsageError(
        fmt::format("zip_with_index: partition {} had {} records when they were counted, and has "
                    "another count now; make its functions deterministic, or checkpoint() it and "
                    "run an action such as count() first",
                    compute_.partition(), expected_));
  }

 private:
  StreamPtr records_;
  std::int64_t expected_;
  std::int64_t seen_ = 0;
  Compute compute_;
};

StreamPtr concatenate(const Compute& compute, int first_dependency, int end_dependency) {
  std::vector<Concatenation::Part> parts;
  for (int dependency = first_dependency; dependency < end_dependency; ++dependency) {
    for (const int partition : compute.parent_partitions(dependency)) {
      parts.emplace_back(dependency, partition);
    }
  }
  if (parts.size() == 1) return compute.open_parent(parts[0].first, parts[0].second);
  return std::make_unique<Concatenation>(compute, std::move(parts));
}

StreamPtr concatenate_all(const Compute& compute) {
  return concatenate(compute, 0, static_cast<int>(compute.node().parents.size()));
}

// The arguments are the folder, and the adapter that encodes the records.
StreamPtr write_checkpoint(const Compute& compute) {
  Reader in = compute.arguments();
  const std::unique_ptr<PartFile> file = compute.task().create_part(in.read<std::string>());
  const auto encode = function_at<Adapter>(in.read<FunctionId>());
  write_checkpoint_file(encode(compute.task(), compute.open(0)), *file);
  return nullptr;
}

// The argument is the adapter that decodes the records, and the split is the file.
StreamPtr read_checkpoint(const Compute& compute) {
  const auto decode = function_at<Adapter>(compute.arguments().read<FunctionId>());
  return decode(compute.task(), read_checkpoint_file(std::string(compute.split())));
}

StreamPtr lost_checkpoint(const Compute& compute) {
  throw Error(fmt::format(
      "partition {} of a local checkpoint is gone, with its executor or through unpersist; "
      "checkpoint() survives both",
      compute.partition()));
}

}  // namespace

StreamPtr with_checked_count(const Compute& compute, StreamPtr numbered) {
  Reader split(compute.split());
  split.read<std::int64_t>();
  if (split.empty()) return numbered;
  return std::make_unique<CheckedCount>(std::move(numbered), split.read<std::int64_t>(), compute);
}

Operator operator_for(FunctionId id) {
  switch (id) {
    case FunctionId::kConcatenate:
      return &concatenate_all;
    case FunctionId::kOpen:
      return [](const Compute& compute) { return compute.open(0); };
    case FunctionId::kTextFile:
      return &open_text_file;
    case FunctionId::kReadCheckpoint:
      return &read_checkpoint;
    case FunctionId::kWriteCheckpoint:
      return &write_checkpoint;
    case FunctionId::kLostCheckpoint:
      return &lost_checkpoint;
    default:
      return function_at<Operator>(id);
  }
}

Reader Compute::arguments() const { return Reader(node_->definition->arguments); }

std::string_view Compute::split() const { return attempt_of(*this).split(node_->id, partition_); }

std::size_t Compute::table_bytes() const {
  const bool chained = node_->definition->holds == Holds::kTableBesideInput;
  return attempt_of(*this).services().budget.table_bytes(chained ? node_->held_tables : 1);
}

bool Compute::is_shuffle(int dependency) const { return node_->is_shuffle(dependency); }

std::vector<int> Compute::parent_partitions(int dependency) const {
  std::vector<int> partitions;
  for_each_parent(node_->definition->edges.at(dependency), partition_,
                  attempt_of(*this).parent(*node_, dependency).definition->partitions,
                  [&](int partition) { partitions.push_back(partition); });
  return partitions;
}

StreamPtr Compute::open_parent(int dependency, int parent_partition) const {
  TaskAttempt& task = attempt_of(*this);
  return task.open(task.parent(*node_, dependency), parent_partition);
}

StreamPtr Compute::open(int dependency) const {
  TaskAttempt& task = attempt_of(*this);
  switch (node_->definition->edges.at(dependency).kind) {
    case DependencyKind::kShuffle:
      return read_shuffle_blocks(task, task.parent(*node_, dependency), partition_);
    case DependencyKind::kOneToOne:
      return open_parent(dependency, partition_);
    default:
      return concatenate(*this, dependency, dependency + 1);
  }
}

}  // namespace iskra::detail
