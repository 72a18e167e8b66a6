// The operators of a Python plan, and their arguments. Most give and take frames of Python objects
// (tags.h). Those of the file formats use frames of C++ records instead.
#pragma once

#include <iskra/detail/core/registry.h>
#include <iskra/record.h>

#include "python/native/tags.h"

namespace iskra::detail::python {

// In these structs, `tag` is the type of the strings that the operator gives: kString or kBytes.
struct LinesArguments {
  Tag tag;
};
struct DelimitedArguments {
  Tag tag;
  std::string delimiter;  // What ends each record.
};
ISKRA_RECORD(DelimitedArguments, tag, delimiter)
struct WholeFilesArguments {
  Tag tag;
  bool binary;  // Compressed files stay as they are.
};
struct FixedRecordsArguments {
  std::int64_t length;
};

struct Operators {
  // These three run the node's program in the worker. `map` passes the program's frames on.
  // `shuffle` reads them as pairs of a reduce partition and an encoded record, which it distributes
  // into the map output. `action` makes them the task's result.
  FunctionId map;
  FunctionId shuffle;
  FunctionId action;

  // It reads PipeArguments. Its parent's frames are the text for the command.
  FunctionId pipe;

  // Each of these reads the struct of arguments that is named after it.
  FunctionId lines;  // Turns the lines of its parent, a text_node, into Python strings.
  FunctionId delimited;
  FunctionId whole_files;
  FunctionId fixed_records;

  // The frames that these give or take are encoded as by codec.h, without tags. Those of save_text
  // are the text itself.
  FunctionId read_sequence_file;
  FunctionId read_object_file;
  FunctionId save_text;
  FunctionId save_sequence_file;
  FunctionId save_object_file;

  FunctionId same_frames;  // The adapter for caches and checkpoints.
};

// Returns the ids, and registers the operators at the first call, which the module makes as it is
// imported. A driver and its executors must register them in the same order.
const Operators& operators();

}  // namespace iskra::detail::python
