#pragma once

namespace iskra::detail {

// Runs this process as an executor, until its driver's connection closes, and exits.
// driver/cluster/executor_backend.h lists the arguments.
[[noreturn]] void executor_main(int argc, char** argv);

}  // namespace iskra::detail
