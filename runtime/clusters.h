#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/settings.h"
#include "driver/cluster/cluster.h"

namespace iskra::detail {

class Driver;

// Notes that this program serves as an executor when it is started as one, with `leading` from
// argv[0] up to the executor's own arguments. It is called before any Context is made.
void allow_executor_processes(std::vector<std::string> leading);

// The executors that the master asks for.
std::unique_ptr<Cluster> make_cluster(const std::shared_ptr<Driver>& driver,
                                      const Settings& settings);

}  // namespace iskra::detail
