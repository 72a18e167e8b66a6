// The operators of a Python plan. All but the readers of files give and take frames of objects.
#pragma once

#include <iskra/detail/core/registry.h>
#include <iskra/record.h>

#include "python/native/tags.h"

namespace iskra::detail::python {

// In each of these, `tag` is that of the strings that the operator gives: kString or kBytes.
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
  // These run a program in the worker. The second deals its frames of a block and a string into the
  // map output, and the third makes its frames the task's result.
  FunctionId map;
  FunctionId shuffle;
  FunctionId action;

  // Each of these reads the struct of arguments that is named after it.
  FunctionId lines;  // Of its parent, a text_node.
  FunctionId delimited;
  FunctionId whole_files;
  FunctionId fixed_records;

  // Their frames are encoded as by codec.h.
  FunctionId read_sequence_file;
  FunctionId read_object_file;
  FunctionId save_text;
  FunctionId save_sequence_file;
  FunctionId save_object_file;

  FunctionId same_frames;  // The adapter for caches and checkpoints.
};

// The first call registers them. Their order is part of what a driver and its executors share.
const Operators& operators();

}  // namespace iskra::detail::python
