// What a driver on Kubernetes is given at its start, and the executors' pods that it derives from
// that. The pod backend owns the PodSetup, and does not change it once its thread runs.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/base/ids.h"
#include "kube/api_client.h"
#include "kube/contract.h"

namespace iskra::detail {

class BundleSource;
struct Settings;

// Which attempt of which IskraJob this process drives.
struct JobAttempt {
  std::string job_uid;
  std::string secret;
  int number = 1;
  // The token of the job's saves (SaveOwner::token). A pod may run several programs, as a shell
  // script does, so it also says which of those this process is.
  std::string save_token;
};

// Returns nothing unless this process is the driver of an IskraJob, in a pod or in client mode.
// Throws ConfigError or IoError if the job's files cannot be read.
std::optional<JobAttempt> job_attempt(const Settings& settings);

struct PodSetup {
  kube::ApiClient api;
  kube::JobFile job;
  std::string host;  // The driver's address.
  std::string secret;
  std::shared_ptr<const BundleSource> bundle;  // The uploaded program, or null if there is none.
  // The port that serves main's arguments, or zero if it has none.
  std::uint16_t arguments_port = 0;

  // Reads the setup from the files and variables that the operator gives a driver pod, or that
  // `iskra submit` gives a driver in client mode. Throws ConfigError if this process has neither.
  static PodSetup from_environment();

  // Notes on the driver's pod that it must not be started again by default. Throws IoError if the
  // API server cannot be reached, or if the pod is being ended already.
  void announce_side_effects() const;

  [[nodiscard]] std::string pod_name(ExecutorId id) const;

  // Returns the pod to create for an executor: the job file's pod with its name, id label,
  // arguments and variables added. `bundle_port` is where the driver serves an uploaded program,
  // and is ignored without one.
  [[nodiscard]] kube::Json pod(ExecutorId id, std::uint16_t driver_port,
                               std::uint16_t bundle_port) const;
};

// Whether the existing pod `found` is the result of an earlier request to create `wanted`: the same
// job owns it, and it has the same arguments, so it will connect to the same driver.
bool is_same_executor(const kube::Json& found, const kube::Json& wanted);

// Whether this process runs in the driver's pod of an IskraJob.
bool is_in_driver_pod();

}  // namespace iskra::detail
