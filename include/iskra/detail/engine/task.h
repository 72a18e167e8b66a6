// What an operator sees of the task that runs it.
//
// An operator is a function that takes a Compute, which names one partition of one node, and
// returns a Stream of that partition's records. Everything else that it needs, from its parents'
// records to a file to spill into, it gets through the Task interface. An executor implements that
// in executor/task_attempt.h, and tests/engine/test_task.h does so in memory.
//
// Only the task's own thread may use these objects.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/core/registry.h>
#include <iskra/function.h>
#include <iskra/task_context.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

// An array of records, whose type the producer and the consumer both know.
struct RawBatch {
  void* data = nullptr;
  std::size_t size = 0;
  // For the UI's counts only. A frame has the number of its records here, or 0 if that is unknown.
  std::size_t rows = size;
};

// The search for the place in a file from which some records came. It runs only after an error, and
// goes upstream from one Stream to the next; engine/failure_trace.h has an example.
struct Trace {
  void shift(std::int64_t records) {
    first += records;
    last += records;
  }

  // The positions of the records in the latest batch of the stream that is asked. In a stream of
  // frames they count the records of the latest frame, and not its bytes.
  std::int64_t first = 0;
  std::int64_t last = 0;
  // Whether an operator on the way holds records back, so that any before `last` may be the cause.
  bool is_upper_bound = false;
  std::string place;  // The answer, such as "sales.csv, line 7".
};

// A partition, pulled in batches. The consumer may move from a batch's records, which live until
// its next pull. An empty batch is the end, and nothing pulls after it.
//
// A stream of `char` carries frames: runs of whole, encoded records.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual RawBatch next() = 0;

  // Says where some records of the latest batch came from. An operator changes the positions to
  // those in its input's latest batch, and returns that input. A reader of a file sets the place,
  // and returns null. A stream that cannot know only returns null, and never guesses.
  virtual Stream* trace(Trace& /*trace*/) { return nullptr; }
};
using StreamPtr = std::unique_ptr<Stream>;

// Like std::make_unique, which would instantiate a unique_ptr for each class and is slow to
// compile.
template <class Made, class Base = Stream, class... Arguments>
std::unique_ptr<Base> make_new(Arguments&&... arguments) {
  return std::unique_ptr<Base>(new Made(std::forward<Arguments>(arguments)...));
}

class BlockWriter;
class FailureTrace;
struct PlanNode;

class Task : public TaskContext {
 public:
  // ---- Input. Operators reach these through Compute.

  // The parent of `node` at this index among its dependencies.
  [[nodiscard]] virtual const PlanNode& parent(const PlanNode& node, int dependency) const = 0;
  // The records of a partition of `node`, from the cache if it is cached.
  virtual StreamPtr open(const PlanNode& node, int partition) = 0;
  // The frames that the map tasks of `writer` wrote for one reduce partition, in map order.
  virtual StreamPtr open_shuffle(const PlanNode& writer, int reduce_partition) = 0;
  // What the driver gave this partition of `node` to read. It is empty if there was nothing.
  [[nodiscard]] virtual std::string_view split(const PlanNode& node, int partition) const = 0;

  // The origin is null unless the task has yet to open a sample of it; see
  // detail/engine/thinning.h.
  struct Thinning {
    const PlanNode* origin = nullptr;
    std::size_t file_ranges = 0;  // How many pieces to take of a file that is read in ranges.
    std::size_t piece = 0;        // It changes as each piece of the sample starts.
  };
  Thinning thinning;

  // The rows that the task has read from sources and caches, and those that it has saved to files.
  // They are counted a batch at a time, for the UI.
  std::uint64_t input_rows = 0;
  std::uint64_t saved_rows = 0;

  // ---- Memory and disk

  // The most bytes that one record or one group may take.
  [[nodiscard]] virtual std::size_t slot_bytes() const = 0;
  // The bytes that a table may hold if it is the last of `held` tables that a pipeline holds at
  // once.
  [[nodiscard]] virtual std::size_t table_bytes(int held) const = 0;
  // Creates a spill file with that many sections. It is deleted once the writer and its readers are
  // gone.
  virtual std::shared_ptr<BlockWriter> new_spill_file(int blocks) = 0;
  // A folder for other temporary files, which the executor removes when it ends.
  [[nodiscard]] virtual std::string scratch_folder() const = 0;

  // The most records in a batch.
  [[nodiscard]] std::size_t batch_limit() const { return batch_limit_; }

  // ---- Output

  // Creates a map task's output, with a block for each reduce partition. Call it once.
  virtual BlockWriter& map_output() = 0;

  // The task's result, which goes to the driver. Call check_result as it grows, which throws once
  // the result is larger than the driver accepts.
  virtual Writer& result() = 0;
  virtual void check_result() = 0;
  // Has the partition add nothing to accumulators, since a later job will compute its records
  // again. What a cached block adds as it is built still counts.
  virtual void discard_accumulator_updates() {}

  // ---- Errors

  // What finds the operation and the input that an error comes from, or null if nothing does.
  virtual FailureTrace* failure_trace() { return nullptr; }

  // ---- Cancellation. It is checked for each batch, so the check is not a virtual call.

  [[nodiscard]] bool is_interrupted() const final { return cancelled_; }
  // Throws JobCancelled if the task has been cancelled.
  void check_cancelled() const {
    if (cancelled_.load(std::memory_order_relaxed)) [[unlikely]] {
      throw_cancelled();
    }
  }

  // ---- The planner's choices

  // Whether this partition of a join is to hold its left input in the table and stream the right,
  // instead of the reverse. The rows are the same but their order is not, so every attempt must get
  // the same answer. It may be true only if the join's JoinShape has `can_hold_left`.
  [[nodiscard]] virtual bool join_holds_left(const PlanNode& /*join*/, int /*partition*/) const {
    return false;
  }
  // The first map output that a piece of a skewed partition reads, which tells the pieces of one
  // partition apart. It is zero for a whole partition.
  [[nodiscard]] virtual int piece_start() const { return 0; }

 protected:
  explicit Task(std::size_t batch_limit) : batch_limit_(batch_limit) {}
  ~Task() = default;

  // Marks the task as cancelled. Unlike the other methods, any thread may call this one.
  void set_cancelled() { cancelled_ = true; }

 private:
  [[noreturn]] static void throw_cancelled();

  std::atomic<bool> cancelled_{false};
  std::size_t batch_limit_;
};

// Says that the exception which is being handled comes from `count` records of the latest batch of
// `input`, from the position `first` on. Call it in a catch block. `input` may be null.
[[gnu::cold]] void blame_records(Task& task, Stream* input, std::int64_t first, std::size_t count,
                                 bool is_upper_bound) noexcept;

// One partition of one node of the plan, as its operator is asked to compute it. It is a cheap
// handle, which a stream may copy and keep.
class Compute {
 public:
  Compute(Task& task, const PlanNode& node, int partition)
      : task_(&task), node_(&node), partition_(partition) {}

  [[nodiscard]] Task& task() const { return *task_; }
  [[nodiscard]] const PlanNode& node() const { return *node_; }
  [[nodiscard]] const int& partition() const { return partition_; }

  // The struct or the function that the driver gave the node, with `shipped`.
  template <class Arguments>
  [[nodiscard]] Arguments arguments() const {
    return unshipped<Arguments>(argument_bytes());
  }
  [[nodiscard]] std::string_view argument_bytes() const;
  // The encoded partitioner of a shuffle's writer; see NodeDefinition::partitioner.
  [[nodiscard]] std::string_view partitioner_bytes() const;
  // What the driver gave this partition to read.
  [[nodiscard]] std::string_view split() const {
    return split_.empty() ? task_->split(*node_, partition_) : split_;
  }
  // A copy that reads another split, which must outlive it.
  [[nodiscard]] Compute with_split(std::string_view split) const {
    Compute copy = *this;
    copy.split_ = split;
    return copy;
  }

  // The bytes that this node's table or sort buffer may hold.
  [[nodiscard]] std::size_t table_bytes() const;
  // Whether opening the dependency may compute a cached RDD that needs tables. Those have no share
  // in table_bytes, so such a dependency must be opened before this node fills its own.
  [[nodiscard]] bool frees_tables_on_open(int dependency) const;

  [[nodiscard]] int dependencies() const;
  [[nodiscard]] bool is_shuffle(int dependency) const;

  // The input from one dependency. From a narrow one, it is the records of the parent's partitions
  // that this one reads, in order. From a shuffle, it is the frames in map order.
  [[nodiscard]] StreamPtr open(int dependency) const;

 private:
  Task* task_;
  const PlanNode* node_;
  int partition_;
  std::string_view split_;
};

// An operator opens a partition as a stream. The last operator of a stage instead does all its work
// at once, and returns null.
using Operator = StreamPtr (*)(const Compute&);

// Turns records into frames, or frames into records.
using Adapter = StreamPtr (*)(Task&, StreamPtr);

// The operator of union and coalesce: the partitions that it reads of all its parents, in order.
StreamPtr concatenate_parents(const Compute& compute);

// Passes a stream on, and adds the rows of its batches to `count`, which must outlive it.
StreamPtr count_rows(StreamPtr stream, std::uint64_t& count);

// The split as one frame, for a source whose records the driver sends along.
StreamPtr split_frame(const Compute& compute);

// Has the driver call the DriverCheck `check` with `evidence` when the job ends. The check throws
// if it finds a fault. Outside a task, check_on_driver_later does nothing.
using DriverCheck = void (*)(std::string_view evidence);
void check_on_driver_later(FunctionId check, std::string_view evidence);

}  // namespace iskra::detail
