// What a driver on Kubernetes starts from, and the executors' pods that follow from it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/ids.h"
#include "kube/api_client.h"
#include "kube/contract.h"

namespace iskra::detail {

class BundleSource;

struct PodSetup {
  kube::ApiClient api;
  kube::JobFile job;
  std::string host;  // The driver's address.
  std::string secret;
  std::shared_ptr<const BundleSource> bundle;  // Null unless the program is sent along.
  std::uint16_t arguments_port = 0;  // Where the driver serves main's arguments, if it does.

  // Throws ConfigError if this process is no job's driver.
  static PodSetup from_environment();

  [[nodiscard]] std::string pod_name(ExecutorId id) const;

  // `bundle_port` is where the driver serves the program, if it does.
  [[nodiscard]] kube::Json pod(ExecutorId id, std::uint16_t driver_port,
                               std::uint16_t bundle_port) const;
};

// Whether `found` is what a request for `wanted` has made: the same job owns it, and it will
// connect to the same driver.
bool is_same_executor(const kube::Json& found, const kube::Json& wanted);

}  // namespace iskra::detail
