// Turns the command line of `iskra submit --master k8s` into the IskraJob to create.
#pragma once

#include <iskra/conf.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/options.h"
#include "kube/json.h"
#include "launcher/source.h"

namespace iskra::detail {

struct JobRequest {
  kube::Json job;                              // The IskraJob.
  std::string name_space;                      // The namespace that --job-template names, if any.
  std::shared_ptr<const BundleSource> bundle;  // The files to upload, or null if there are none.
  // If the user has not named the job, its name without the random ending. Otherwise it is empty.
  std::string name_stem;

  // The remaining members say how to start the driver in client mode: its executable, its argv, the
  // variables to add to its environment, and its settings.
  std::string program;
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
  Conf conf;
};

// Builds the request from local files alone, without contacting a cluster. `conf` is what
// resolve_settings has returned. Throws an Error for a bad option, template or program.
JobRequest make_job_request(const Submission& submission, Conf conf);

}  // namespace iskra::detail
