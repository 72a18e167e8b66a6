// Executors in other processes: it has a backend launch them, admits their connections, watches
// their heartbeats, and replaces those that are lost.
#pragma once

#include <functional>
#include <memory>

#include "core/settings.h"
#include "driver/cluster/cluster.h"

namespace iskra::detail {

class Driver;

using MakeBackend = std::function<std::unique_ptr<ExecutorBackend>(BackendObserver&)>;

// The driver and the settings must outlive it.
std::unique_ptr<Cluster> make_remote_cluster(Driver& driver, const Settings& settings,
                                             const MakeBackend& make_backend);

}  // namespace iskra::detail
