// Builds the Kubernetes objects that the operator creates for a job. These are pure functions. An
// object's name follows from the job and the attempt's number, so a repeated create cannot make a
// duplicate. job_file, driver_pod and client_lease throw Json::exception for a malformed pod
// template, and ConfigError for one that contradicts Kueue's admission.
#pragma once

#include <string>

#include "kube/job.h"
#include "operator/objects/pod_builder.h"

namespace iskra::detail::kube {

// The name of an attempt's driver pod. Attempts are numbered from 1.
std::string driver_pod_name(const IskraJob& job, int attempt = 1);

// The job's Secret. It holds `secret`, with which the driver and its executors authenticate to each
// other.
Json job_secret(const IskraJob& job, const std::string& secret);

// What the attempt's driver is told, including the pod from which it makes its executors.
JobFile job_file(const IskraJob& job, const JobDefaults& defaults, int attempt = 1,
                 const PodAdditions& additions = {});
// The attempt's driver pod, with the outcome finalizer and with the job file mounted.
Json driver_pod(const IskraJob& job, const JobDefaults& defaults, int attempt = 1,
                const PodAdditions& additions = {});

// The Lease that the operator creates in client mode, in place of a driver pod. An annotation
// carries the job file.
Json client_lease(const IskraJob& job, const JobDefaults& defaults,
                  const PodAdditions& additions = {});

// The folder in which the job's drivers keep a program that was sent along, or an empty string if
// it was not, or if the job has no folder that outlives a driver.
std::string upload_folder(const IskraJob& job);

// Whether the operator has all that it takes to start the job's program a second time.
bool can_start_again(const IskraJob& job);

}  // namespace iskra::detail::kube
