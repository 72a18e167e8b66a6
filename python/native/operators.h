// The operators of a Python plan. All but the readers of files give and take frames of objects.
#pragma once

#include <iskra/detail/registry.h>

namespace iskra::detail::python {

struct Operators {
  // These run a program in the worker. The second deals its frames of a block and a string into the
  // map output, and the third makes its frames the task's result.
  FunctionId map;
  FunctionId shuffle;
  FunctionId action;

  // The argument of these is the tag of the strings: kString or kBytes.
  FunctionId lines;        // Of its parent, a text_node.
  FunctionId delimited;    // It is followed by the delimiter that ends each.
  FunctionId whole_files;  // It is followed by whether they are binary.
  FunctionId records;      // It is followed by their length.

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
