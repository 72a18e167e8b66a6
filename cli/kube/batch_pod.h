// `iskra submit` in a pod of a batch/v1 Job, such as a CronJob makes. Kubernetes replaces such a
// pod when it is deleted or fails, while the IskraJob that it has submitted goes on. The new pod
// must then take that job over, and not start a second copy.
//
// A submission's *key* is a hash of the Job's uid, the pod's completion index and the IskraJob's
// spec. It is a label of the IskraJob, and an annotation names the *submitter*: the pod, and which
// run of its container. A command takes over a job that has its key, has not ended, and whose
// submitter has been cut off. Otherwise it creates a job, whose name comes from the key and a
// count. So of two pods that both find nothing, only one can create it, and the other looks again.
#pragma once

#include <optional>
#include <string>

#include "cli/kube/attachment.h"

namespace iskra::detail {

class BatchPod {
 public:
  // Returns nothing unless this process runs in a pod of a Job in the cluster of `remote`, may
  // read both, and can tell which piece of the Job's work the pod does. `remote` must outlive the
  // result.
  static std::optional<BatchPod> find(const Remote& remote);

  [[nodiscard]] SubmittedJob create_or_take_over(const JobRequest& request) const;

 private:
  BatchPod(const Remote& remote, const kube::Json& pod);

  [[nodiscard]] bool is_cut_off(const std::string& submitter) const;
  [[nodiscard]] bool claim(const std::string& job_uid) const;

  const Remote* remote_;
  kube::Collection pods_;  // Those of this pod's own namespace.
  std::string name_;
  std::string work_;           // The Job's uid and the completion index.
  std::string container_run_;  // It changes when the container starts again.
};

}  // namespace iskra::detail
