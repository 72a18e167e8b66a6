// Runs executors as child processes of the driver, for the master `local-cluster`.
#pragma once

#include <string>
#include <vector>

#include <memory>

#include "core/settings.h"
#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

// Makes a backend whose executors run this same program and connect over loopback. The caller owns
// it, and `observer` must outlive it. The backend calls `observer` from a thread that it keeps for
// each child.
//
// `leading` is the start of an executor's argv, before its options. It is used only in an
// interpreter; a C++ program's executors get their argv from program_start().
std::unique_ptr<ExecutorBackend> make_process_backend(BackendObserver& observer,
                                                      const Settings& settings,
                                                      std::vector<std::string> leading);

}  // namespace iskra::detail
