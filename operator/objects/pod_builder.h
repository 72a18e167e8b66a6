// Builds a driver's or an executor's pod from three layers: the installation's defaults, the job's
// pod template over them, and on top the settings that Iskra depends on. Nothing here talks to the
// cluster, and a PodBuilder is a local value of one thread.
#pragma once

#include <string>
#include <vector>

#include "kube/job.h"

namespace iskra::detail::kube {

inline constexpr const char* kSecretFolder = "/var/run/iskra/secret";
inline constexpr const char* kScratchFolder = "/var/run/iskra/scratch";
inline constexpr const char* kTerminationFile = "/dev/termination-log";

// What the installation adds to every job.
struct JobDefaults {
  std::string image;
  std::string image_pull_policy;  // If it is empty, Kubernetes chooses the policy.
  std::vector<std::string> image_pull_secrets;
  std::string driver_service_account;
  Json pod_security_context = Json::object();
  std::uint16_t driver_metrics_port = 0;  // If it is zero, a job's own setting alone opens one.
};

// The name of the job's Secret and Lease, and the beginning of its pods' names.
std::string base_name(const IskraJob& job);

// The metadata that every object of the job gets: the job's labels, and an ownerReference to it.
Json owned_metadata(const IskraJob& job);

class PodBuilder {
 public:
  // `role` is kDriverRole or kExecutorRole. `defaults` is a partial pod spec for that role, which
  // the job's template may override. The constructor and every method may throw Json::exception if
  // the template has a value of the wrong type, because the IskraJob's schema does not check inside
  // templates.
  PodBuilder(const IskraJob& job, const JobDefaults& installation, const char* role, int attempt,
             const Json& defaults);

  Json& pod() { return pod_; }
  // The container that is named after the role. It is added if the template has none.
  Json& main_container();

  // Adds an environment variable to the main container. The kubelet will not expand $(NAME) in
  // `value`.
  void set_variable(const char* name, const std::string& value);

  // Adds a volume to the pod, and mounts it in the main container. `volume` has the form of an
  // entry of the job's spec.volumes: the fields of a Volume and of a VolumeMount in one object.
  void add_volume(Json volume);

 private:
  void complete_containers(const std::string& image, const JobDefaults& installation);
  void set_command(const IskraJob& job);
  void add_variables(const JobSpec& spec);

  const char* role_;
  Json pod_;
};

}  // namespace iskra::detail::kube
