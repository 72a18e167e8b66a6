#include "executor/builtin_operators.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include "storage/formats/checkpoint_file.h"
#include "storage/formats/text_input.h"

namespace iskra::detail {
namespace {

StreamPtr lost_checkpoint(const Compute& compute) {
  throw Error(fmt::format(
      "partition {} of a local checkpoint is gone, with its executor or through unpersist; "
      "checkpoint() survives both",
      compute.partition()));
}

}  // namespace

Operator operator_for(FunctionId id) {
  switch (id) {
    case FunctionId::kConcatenate:
      return &concatenate_parents;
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

}  // namespace iskra::detail
