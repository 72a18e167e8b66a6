// How the files that a user names reach a job's pods.
#pragma once

#include "cli/kube/job_request.h"

namespace iskra::detail {

// As in Spark, it marks what is in place wherever the job runs.
inline constexpr std::string_view kInImage = "local:";

// What the pods call a file of the image, a volume or a store. Nothing for one of this machine.
std::optional<std::string> name_in_place(const std::string& file);

// For cluster mode. A file of this machine becomes the job's script, with its --py-files attached.
void set_python_program(JobRequest& request, const std::string& program);

}  // namespace iskra::detail
