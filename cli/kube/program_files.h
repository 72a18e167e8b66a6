// How the files that a user names reach a job's pods.
#pragma once

#include "cli/kube/job_request.h"

namespace iskra::detail {

// As in Spark, this prefix marks a file that the pods have already, in the image or on a volume.
inline constexpr std::string_view kInImage = "local:";

// Returns the name by which the pods find `file` if it is written as local:PATH or as a URL.
// Returns nothing for any other name, which means a file of the submitting machine.
std::optional<std::string> name_in_place(const std::string& file);

// Sets the program of a Python job, and arranges for its files to reach the pods.
//
// In cluster mode, a program of the submitting machine becomes the job's spec.script, and any other
// becomes spec.program. Its --py-files are appended to the script if they fit there, since such a
// job can be retried. All other files of this machine go into the request's bundle, and the
// settings then name each as sent:NAME-IN-THE-BUNDLE#NAME-FOR-THE-PROGRAM, which
// python/iskra/_runtime/_locations.py reads. Throws an Error for a file that cannot be sent.
void set_python_program(JobRequest& request, const Submission& submission);

// Makes `folder` look as a pod's launcher leaves it, with links in the place of the bundle's files.
// A driver in client mode then finds the files that were sent in the same way as its executors.
void link_bundle(const BundleSource& bundle, const std::string& folder);

}  // namespace iskra::detail
