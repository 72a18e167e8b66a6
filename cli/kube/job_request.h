// The IskraJob that a command line asks for.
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
  kube::Json job;
  std::string name_space;                      // The template's, if it has one.
  std::shared_ptr<const BundleSource> bundle;  // Null unless the program is sent along.

  // For a driver in client mode.
  std::string program;
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
  Conf conf;
};

// Talks to no cluster. Throws an Error for a bad option, template or program.
JobRequest make_job_request(const Submission& submission);

}  // namespace iskra::detail
