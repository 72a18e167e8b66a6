// The operator of `pipe`, which passes a partition through a command.
#pragma once

#include <iskra/detail/engine/task.h>
#include <iskra/record.h>

#include <map>

namespace iskra::detail {

struct PipeArguments {
  std::vector<std::string> command;                // The program, and then its arguments.
  std::map<std::string, std::string> environment;  // Added to the executor's, if that is inherited.
  // PySpark's pipe differs from Spark's in these three.
  bool inherits_environment = true;
  bool checks_exit_code = true;
  bool drops_carriage_returns = true;
};
ISKRA_RECORD(PipeArguments, command, environment, inherits_environment, checks_exit_code,
             drops_carriage_returns)

// The lines that the command prints when it is fed `text`, which is a stream of `char`.
StreamPtr run_command(const Compute& compute, StreamPtr text);

}  // namespace iskra::detail
