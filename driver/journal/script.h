// What the engine cannot see for itself of a program that runs in an interpreter.
#pragma once

#include <iskra/detail/core/node_definition.h>

#include <string>
#include <vector>

namespace iskra::detail {

// An interpreter fuses its operations into one node, whose NodeKind says only how the node ends.
struct FusedWork {
  bool runs_functions = false;  // Those may depend on the order of a partition's records.
  bool has_table = false;
};

struct Script {
  std::vector<std::string> command;  // Its path and its arguments.
  std::string code;                  // Stands for its text and that of its modules.
  FusedWork (*fused_work)(const NodeDefinition&) = nullptr;
};

}  // namespace iskra::detail
