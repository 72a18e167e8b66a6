// What an operator sees of the task that runs it. Only that task's thread may use these.
#pragma once

#include <iskra/codec.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

struct RawBatch {
  void* data = nullptr;
  std::size_t size = 0;
};

// A partition, pulled in batches. The puller may move from a batch's records, which live until
// its next pull. An empty batch is the end, and nothing pulls after it.
//
// A stream of `char` carries frames: runs of whole, encoded records.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual RawBatch next() = 0;
};
using StreamPtr = std::unique_ptr<Stream>;

class BlockWriter;
class Task;
struct PlanNode;

// Where a task saves its part of an output. What is written counts only after close().
class PartFile {
 public:
  virtual ~PartFile() = default;
  virtual void write(std::string_view bytes) = 0;
  virtual void close() = 0;
};

// One partition of one node of the plan.
class Compute {
 public:
  Compute(Task& task, const PlanNode& node, int partition)
      : task_(&task), node_(&node), partition_(partition) {}

  [[nodiscard]] Task& task() const { return *task_; }
  [[nodiscard]] const PlanNode& node() const { return *node_; }
  [[nodiscard]] const int& partition() const { return partition_; }

  // What the driver gave the node, and this partition of it.
  [[nodiscard]] Reader arguments() const;
  [[nodiscard]] std::string_view split() const;

  // The bytes that this node's table or sort buffer may hold.
  [[nodiscard]] std::size_t table_bytes() const;

  [[nodiscard]] bool is_shuffle(int dependency) const;

  // The partitions of a narrow dependency that this one reads.
  [[nodiscard]] std::vector<int> parent_partitions(int dependency) const;
  [[nodiscard]] StreamPtr open_parent(int dependency, int parent_partition) const;

  // The records of all those partitions, in order; or, from a shuffle, the frames in map order.
  [[nodiscard]] StreamPtr open(int dependency) const;

 private:
  Task* task_;
  const PlanNode* node_;
  int partition_;
};

// An operator opens a partition. The last one of a stage does its work at once and returns null.
using Operator = StreamPtr (*)(const Compute&);

// Turns records into frames, or frames into records.
using Adapter = StreamPtr (*)(Task&, StreamPtr);

class Task {
 public:
  virtual ~Task() = default;

  void check_cancelled() const {
    if (cancelled_.load(std::memory_order_relaxed)) [[unlikely]] {
      throw_cancelled();
    }
  }

  // The most records in a batch.
  [[nodiscard]] std::size_t batch_limit() const { return batch_limit_; }

  // The most that one record or one group may take.
  [[nodiscard]] virtual std::size_t slot_bytes() const = 0;

  // A file that is gone once the writer and its readers are.
  virtual std::shared_ptr<BlockWriter> new_spill_file(int blocks) = 0;

  // A map task's output.
  virtual BlockWriter& map_output() = 0;

  // A result task's output. check_result throws once it is too large for the driver.
  virtual Writer& result() = 0;
  virtual void check_result() = 0;

  // Creates this attempt's file in a staging folder, and makes its name the task's result.
  // `staging` is what the driver's save gave its job.
  virtual std::unique_ptr<PartFile> create_part(const std::string& staging) = 0;

 protected:
  [[noreturn]] static void throw_cancelled();

  std::atomic<bool> cancelled_{false};  // Any thread may set it.
  std::size_t batch_limit_ = 1;
};

}  // namespace iskra::detail
