// A Task in memory, so that an operator can be tested with no driver, executor or file.
//
//   TestTask task;
//   task.add_parent(std::vector<int>{1, 2, 3});
//   EXPECT_THAT(task.run<int>(&some_operator, shipped(SomeArguments{})), ElementsAre(2, 4, 6));
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/block_writer.h>

#include <deque>

#include "core/plan/plan.h"

namespace iskra::test {

class Frames final : public detail::Stream {
 public:
  explicit Frames(std::vector<std::string> frames) : frames_(std::move(frames)) {}
  detail::RawBatch next() override {
    return given_ == frames_.size() ? detail::RawBatch{} : detail::as_frame(frames_[given_++]);
  }

 private:
  std::vector<std::string> frames_;
  std::size_t given_ = 0;
};

// Stands for a spill file or a map output.
class MemoryBlocks final : public detail::BlockWriter {
 public:
  explicit MemoryBlocks(int blocks) : BlockWriter(blocks, 1000), stored_(blocks) {}

  void add_frame(std::uint32_t block, std::string_view frame) override {
    if (!frame.empty()) stored_[block].emplace_back(frame);
  }
  void finish() override {
    for (std::uint32_t block = 0; block < blocks(); ++block) flush(block);
  }
  [[nodiscard]] bool is_empty(std::uint32_t block) const override { return stored_[block].empty(); }
  [[nodiscard]] detail::StreamPtr read(std::uint32_t block) const override {
    return std::make_unique<Frames>(stored_[block]);
  }

 private:
  void flush(std::uint32_t block) override {
    add_frame(block, frames_[block].bytes());
    frames_[block].clear();
  }

  std::vector<std::vector<std::string>> stored_;
};

class TestTask final : public detail::Task {
 public:
  TestTask() : Task(kBatchRecords) { node_.definition = definition_; }

  // Gives the node under test one more dependency, with these records in its one partition.
  template <class T>
  void add_parent(const std::vector<T>& records, DependencyKind kind = DependencyKind::kOneToOne) {
    std::vector<std::string> frames;
    frames.reserve(records.size());
    for (const T& record : records) frames.push_back(detail::encoded(record));
    node_.parents.push_back(static_cast<int>(parents_.size()));
    definition_->edges.push_back({kind});
    parents_.push_back({{detail::RddId{node_.parents.back()}, definition_},
                        std::move(frames),
                        &detail::DecodeStream<T>::adapt});
  }

  // The records of type Out that the operator gives. One that ends a stage gives none.
  template <class Out>
  std::vector<Out> run(detail::Operator open, std::string arguments = {}) {
    definition_->arguments = std::move(arguments);
    std::vector<Out> records;
    detail::Input<Out>(*this, open(detail::Compute(*this, node_, 0))).for_each([&](Out& record) {
      records.push_back(std::move(record));
    });
    return records;
  }

  // The records that the operator has written for one reduce partition.
  template <class T>
  std::vector<T> written(int reduce_partition) {
    map_output_->finish();
    std::vector<T> records;
    detail::decode_frames<T>(*this, map_output_->read(reduce_partition)).for_each([&](T& record) {
      records.push_back(record);
    });
    return records;
  }

  using Task::set_cancelled;
  detail::NodeDefinition& definition() { return *definition_; }

  // What a test may set before it runs the operator, or look at afterwards.
  std::string split_bytes;
  std::size_t table_share = std::size_t{1} << 20;
  bool holds_left = false;
  int spill_files = 0;

  // ---- The Task interface

  [[nodiscard]] const detail::PlanNode& parent(const detail::PlanNode& /*node*/,
                                               int dependency) const override {
    return parents_.at(dependency).node;
  }
  detail::StreamPtr open(const detail::PlanNode& node, int partition) override {
    return parents_.at(raw(node.id)).decode(*this, open_shuffle(node, partition));
  }
  detail::StreamPtr open_shuffle(const detail::PlanNode& writer, int /*partition*/) override {
    return std::make_unique<Frames>(parents_.at(raw(writer.id)).frames);
  }
  [[nodiscard]] std::string_view split(const detail::PlanNode& /*node*/,
                                       int /*partition*/) const override {
    return split_bytes;
  }
  [[nodiscard]] std::size_t slot_bytes() const override { return 4 * table_share; }
  [[nodiscard]] std::size_t table_bytes(int /*held*/) const override { return table_share; }
  std::shared_ptr<detail::BlockWriter> new_spill_file(int blocks) override {
    ++spill_files;
    return std::make_shared<MemoryBlocks>(blocks);
  }
  [[nodiscard]] std::string scratch_folder() const override { return {}; }
  detail::BlockWriter& map_output() override {
    return map_output_.emplace(definition_->reduce_partitions);
  }
  Writer& result() override { return result_; }
  void check_result() override {}
  [[nodiscard]] bool join_holds_left(const detail::PlanNode& /*join*/,
                                     int /*partition*/) const override {
    return holds_left;
  }

  [[nodiscard]] int stage_id() const override { return 0; }
  [[nodiscard]] int partition_id() const override { return 0; }
  [[nodiscard]] int num_partitions() const override { return 1; }
  [[nodiscard]] int attempt_number() const override { return 0; }
  [[nodiscard]] std::int64_t task_attempt_id() const override { return 0; }
  [[nodiscard]] int executor_id() const override { return 0; }
  void add_task_completion_listener(std::function<void()> /*listener*/) override {}

 private:
  // Small, so that a short input already crosses several batches.
  static constexpr std::size_t kBatchRecords = 4;

  struct Parent {
    detail::PlanNode node;
    std::vector<std::string> frames;
    detail::Adapter decode;
  };

  std::shared_ptr<detail::NodeDefinition> definition_ =
      std::make_shared<detail::NodeDefinition>(detail::NodeDefinition{.partitions = 1});
  detail::PlanNode node_;
  std::deque<Parent> parents_;
  std::optional<MemoryBlocks> map_output_;
  Writer result_;
};

}  // namespace iskra::test
