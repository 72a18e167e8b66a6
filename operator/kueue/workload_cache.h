// The Workloads of one namespace's jobs. It starts to watch only when a job needs a Workload and
// Kueue is installed, so that it costs nothing on any other cluster.
//
// The Observer owns it, and any thread may call it.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "kube/watch_cache.h"
#include "operator/kueue/kueue_client.h"

namespace iskra::detail::kube {

class WorkloadCache {
 public:
  // An empty namespace stands for all. `on_change` is as in a WatchCache.
  WorkloadCache(const ApiClient& api, std::string name_space,
                std::function<void(const std::string&)> on_change);

  // May ask the API server, and then can throw IoError.
  QueueState state_of(const IskraJob& job);

 private:
  using Cache = std::shared_ptr<WatchCache<Workload>>;

  Cache current();
  bool follow_installation();

  const ApiClient api_;
  const KueueClient kueue_;
  const std::string name_space_;
  const std::function<void(const std::string&)> on_change_;
  std::mutex mutex_;
  Cache cache_;  // It is null while Kueue is not known to be installed.
};

}  // namespace iskra::detail::kube
