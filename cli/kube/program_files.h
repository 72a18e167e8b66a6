// How the files that a user names reach a job's pods.
#pragma once

#include "cli/kube/job_request.h"

namespace iskra::detail {

// As in Spark, this prefix marks a file that the pods have already, in the image or on a volume.
inline constexpr std::string_view kInImage = "local:";

// Returns the name by which the pods find `file` if it is written as local:PATH or as a URL.
// Returns nothing for any other name, which means a file of the submitting machine.
std::optional<std::string> name_in_place(const std::string& file);

// Sets the Python program of a job in cluster mode. A file of the submitting machine becomes the
// job's spec.script, with its --py-files appended. Any other becomes spec.program. Throws
// UsageError if the script is too large.
void set_python_program(JobRequest& request, const std::string& program);

}  // namespace iskra::detail
