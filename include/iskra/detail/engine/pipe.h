// The operator of `pipe`, which passes a partition through a command.
#pragma once

#include <iskra/detail/engine/task.h>
#include <iskra/record.h>

#include <map>

namespace iskra::detail {

struct PipeArguments {
  std::vector<std::string> command;                // The program, and then its arguments.
  std::map<std::string, std::string> environment;  // Added to the executor's.
};
ISKRA_RECORD(PipeArguments, command, environment)

// The lines that the command prints when it is fed `text`, which is a stream of `char`.
StreamPtr run_command(const Compute& compute, StreamPtr text);

}  // namespace iskra::detail
