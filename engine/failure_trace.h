// Finds the operation that a task's exception comes from, and the place in the input that it was
// working on. A task attempt owns one FailureTrace, and only the task's thread uses it.
//
// Records carry no line numbers. But while an exception leaves an operator, each stream above that
// operator still holds the batch from which the failing record was made. So the operator's catch
// block starts a Trace, and each stream translates the position for the one before it:
//
//   map        throws on record 2 of its input's batch
//   filter     had moved that record from position 5, to close the gaps
//   text_file  had given 1,023 lines before this batch, so it is line 1,029 of its split
//
// The reader then reads its file again, to count the lines before the split. No function of the
// user's runs a second time. If the trace ends at a stream that cannot translate a position, such
// as a cache or a join, the message names only the files that the task has opened.
//
// The exception is never wrapped, so a user's map_partitions can catch it by its own type.
#pragma once

#include <iskra/detail/engine/task.h>

#include <deque>
#include <exception>
#include <list>
#include <optional>

namespace iskra::detail {

class FailureTrace {
 public:
  // Calls the node's operator. What that throws, or its stream throws later, is blamed on the node.
  // The stream must not outlive this object.
  StreamPtr open(Operator compute_node, const Compute& compute);

  // The node's stream, or null unless exactly one of its streams is open.
  [[nodiscard]] Stream* only_stream_of(const PlanNode& node) const;

  // Notes that the current partition reads this file.
  void note_file(const std::string& path);
  void start_partition();

  // Each of these is about the exception that is being handled. An exception passes through all the
  // operators downstream, so the first blame counts, and that of the operation ends the matter.
  void blame_records(Stream& input, Trace trace);
  // `operation` is a text such as "map at main.cpp:12". It is empty if the operation is unknown.
  void blame_operation(std::string operation);

  // The message of the exception that is being handled, after what is known of its origin.
  [[nodiscard]] std::string describe_failure();

 private:
  class NodeStream;

  struct Blame {
    std::exception_ptr exception;
    std::optional<std::string> operation;
    std::string place;
  };

  // Forgets the blame of any earlier exception, which a user's function must have caught.
  Blame& current_blame();
  [[nodiscard]] std::string describe_files() const;

  Blame blame_;
  std::list<NodeStream*> streams_;
  std::deque<std::string> latest_files_;
  std::size_t earlier_files_ = 0;
};

// Words the answer to a trace, as in "line 7", "lines 7 to 9" or "line 9 or before".
std::string describe_positions(const Trace& trace, std::string_view unit, std::int64_t first,
                               std::int64_t last);

}  // namespace iskra::detail
