// Builds a driver's or an executor's pod from three layers: the installation's defaults, the job's
// pod template over them, and on top the settings that Iskra depends on. Nothing here talks to the
// cluster, and a PodBuilder is a local value of one thread.
#pragma once

#include <set>
#include <string>

#include "kube/job.h"
#include "operator/objects/job_defaults.h"

namespace iskra::detail::kube {

inline constexpr const char* kSecretFolder = "/var/run/iskra/secret";
inline constexpr const char* kScratchFolder = "/var/run/iskra/scratch";
inline constexpr const char* kTerminationFile = "/dev/termination-log";

// What the cluster adds to the pods of one attempt.
struct PodAdditions {
  // By role, what Kueue's admission adds: a partial pod, with labels, annotations, a nodeSelector,
  // tolerations and schedulingGates.
  Json placement = Json::object();
  // The resources for which a quota has demanded a limit.
  std::set<std::string> required_limits;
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

  // Adds what PodAdditions::placement has for this role. Throws ConfigError if the pod asks for
  // other nodes.
  void place(const Json& placement);

 private:
  void complete_containers(const std::string& image, const JobDefaults& installation);
  void set_command(const IskraJob& job);
  void add_variables(const IskraJob& job);

  const char* role_;
  Json pod_;
};

}  // namespace iskra::detail::kube
