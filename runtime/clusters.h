// Chooses and starts the executors of an application: threads, processes or pods.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/settings.h"
#include "driver/cluster/cluster.h"

namespace iskra::detail {

class Driver;

// Declares that this program serves as an executor when it is started as one. `leading` is the
// start of an executor's command, from argv[0] up to the executor's own options. Call it before any
// Context is made, since it takes no lock.
void allow_executor_processes(std::vector<std::string> leading);

// Starts the executors that the master in `settings` asks for. The Session owns the result. Throws
// ConfigError if the master needs processes and allow_executor_processes has not been called.
std::unique_ptr<Cluster> make_cluster(const std::shared_ptr<Driver>& driver,
                                      const Settings& settings);

}  // namespace iskra::detail
