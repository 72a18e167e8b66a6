// The parts of a job's pods and Lease that Iskra uses, as plain values.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube/contract.h"
#include "kube/job.h"
#include "kube/json.h"
#include "kube/time.h"

namespace iskra::detail::kube {

// Why something happened, in Kubernetes' form: a reason of one CamelCase word, and a message with
// details, which may be empty.
struct Cause {
  std::string reason;
  std::string message;
};

// The uid in the object's controller ownerReference, or an empty string if it has none.
std::string controller_of(const Json& object);

// A driver's or an executor's pod. `running`, `exit_code` and `exit` describe only the main
// container, which is named after the pod's role, so that an injected sidecar cannot change a job's
// outcome.
struct Pod {
  std::string name;
  std::string job;  // The job's uid, from the pod's label.
  std::string role;
  bool deleting = false;       // The pod has a deletionTimestamp.
  bool has_finalizer = false;  // The pod still has the outcome finalizer.
  bool running = false;
  std::optional<int> exit_code;
  Cause exit;                     // The kubelet's reason for the exit, and the termination message.
  std::optional<Cause> obstacle;  // What keeps the pod from starting, such as a failed image pull.
  std::optional<Cause> disruption;  // Why Kubernetes has ended the pod: an eviction, a lost node.
  std::optional<JobProgress> progress;

  std::string name_space;
  std::string uid;
  // The uid of the pod's controller. Anyone can set a label, so this is the proof.
  std::string owner;
  int attempt = 1;
  Time created;
  // When the pod was scheduled. It is set only while the pod has a node, its main container has not
  // started, and its status shows no obstacle.
  std::optional<Time> preparing_since;
  // When the grace period of the pod's deletion ends. It is set only while the deletion waits for
  // the kubelet.
  std::optional<Time> grace_ends;
  bool terminal = false;  // The phase is Succeeded or Failed, so no container will run again.
  // A container is running, or a sidecar still waits to start after the main container has exited.
  bool has_live_containers = false;
  bool stopping = false;  // The operator has set activeDeadlineSeconds to 1, to end the pod.
  std::string memory_limit;
  // What a driver has said about itself, in the contract's annotations of these names.
  bool is_restartable = false;
  bool has_side_effects = false;
  int priority = 0;
  // What a driver takes of a quota, by names such as requests.cpu and limits.memory.
  std::map<std::string, double> quota_use{};

  static Pod from(const Json& object);
  // The key under which a WatchCache files the pod.
  [[nodiscard]] const std::string& job_uid() const { return job; }

  // Why the pod has ended or is being ended, with a message that completes "the driver ...".
  // Returns nothing if the pod has yet to run or is still running undisturbed.
  [[nodiscard]] std::optional<Cause> ending() const;

  // Whether the pod was evicted for exceeding its own limit on an emptyDir or on ephemeral storage.
  [[nodiscard]] bool has_passed_storage_limit() const;

  // Whether the exit code is that of SIGTERM or SIGKILL, and memory was not the cause.
  [[nodiscard]] bool was_signalled() const;
};

// The Lease that stands in for the driver's pod in client mode. The client renews it as a
// heartbeat, and publishes its progress and its outcome in annotations.
struct ClientLease {
  std::string name;
  std::string name_space;
  std::string job;      // The job's uid, from the Lease's label.
  std::string owner;    // The uid of the Lease's controller.
  std::string renewal;  // spec.renewTime, by the client's clock. It is empty until first renewed.
  std::optional<JobProgress> progress;
  std::optional<JobOutcome> outcome;

  static ClientLease from(const Json& object);
  [[nodiscard]] const std::string& job_uid() const { return job; }
};

}  // namespace iskra::detail::kube
