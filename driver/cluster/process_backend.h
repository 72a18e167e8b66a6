#pragma once

#include <string>
#include <vector>

#include <memory>

#include "core/settings.h"
#include "driver/cluster/executor_backend.h"

namespace iskra::detail {

// The backend of local-cluster: executors are children that run this same program, on loopback.
// `leading` goes before the arguments of an executor.
std::unique_ptr<ExecutorBackend> make_process_backend(BackendObserver& observer,
                                                      const Settings& settings,
                                                      std::vector<std::string> leading);

}  // namespace iskra::detail
