// Makes the pod of either role from three layers: the installation's defaults, the job's template
// over them, and on top what Iskra cannot do without. Pure functions.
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
  std::string image_pull_policy;  // Empty for Kubernetes' own choice.
  std::vector<std::string> image_pull_secrets;
  std::string driver_service_account;
  Json pod_security_context = Json::object();
};

// The name of the job's Secret and Lease, and the beginning of its pods' names.
std::string base_name(const IskraJob& job);

// The labels and the owner of everything that is made for the job.
Json owned_metadata(const IskraJob& job);

class PodBuilder {
 public:
  // `defaults` is part of a pod spec. Any call may throw Json::exception if the template has a
  // value of the wrong type, which the resource's schema cannot see.
  PodBuilder(const IskraJob& job, const JobDefaults& installation, const char* role, int attempt,
             const Json& defaults);

  Json& pod() { return pod_; }
  Json& main_container();

  // The value is taken as it is, with no expansion.
  void set_variable(const char* name, const std::string& value);

  // Takes a volume as a job lists it: a pod's volume and a container's mount in one object.
  void add_volume(Json volume);

 private:
  void complete_containers(const std::string& image, const JobDefaults& installation);
  void set_command(const IskraJob& job);
  void add_variables(const JobSpec& spec);

  const char* role_;
  Json pod_;
};

}  // namespace iskra::detail::kube
