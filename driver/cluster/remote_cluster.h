// A cluster of executors in other processes. It is a shell of sockets and a lock around the
// ExecutorManager, which makes every decision. The Session owns it. The Session's ticker, the
// server's thread and the backend's threads all call it, and take its lock before the driver's.
#pragma once

#include <functional>
#include <memory>

#include "core/settings.h"
#include "driver/cluster/cluster.h"

namespace iskra::detail {

class Driver;

using MakeBackend = std::function<std::unique_ptr<ExecutorBackend>(BackendObserver&)>;

// Starts to launch executors at once. The driver and the settings must outlive the cluster.
std::unique_ptr<Cluster> make_remote_cluster(Driver& driver, const Settings& settings,
                                             const MakeBackend& make_backend);

}  // namespace iskra::detail
