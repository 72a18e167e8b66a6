// Creates, reads and deletes IskraJobs, with error messages for the command line's user.
#include "cli/kube/remote.h"

#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "core/base/quote.h"
#include "core/os/file.h"
#include "kube/http_status.h"
#include "kube/login/kubeconfig.h"

namespace iskra::detail {
namespace {

using kube::Json;
using kube::text_at;

// Holds a random token for each submission. If a job of the same name exists, the token tells
// whether this command created it, and only lost the response.
constexpr const char* kSubmissionAnnotation = "iskra.dev/submission";

// Returns `name` if it is safe to use in an API path. An empty name, for example, would address the
// whole collection. Throws UsageError otherwise.
std::string checked(const char* what, std::string name) {
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string::npos ||
      name.find_first_not_of("-.") != 0) {
    throw UsageError(fmt::format("{} cannot be the name of a {}, which has only a-z, 0-9, - and .",
                                 quote(name), what));
  }
  return name;
}

kube::ClusterAccess access_for(const ClusterOptions& options) {
  kube::ClusterAccess access =
      kube::load_kubeconfig(options.kubeconfig, options.context, options.server);
  if (!options.name_space.empty()) access.name_space = options.name_space;
  checked("namespace", access.name_space);
  return access;
}

}  // namespace

Remote::Remote(const ClusterOptions& options)
    : access_(access_for(options)), api_(kube::connect(access_)) {}

Json Remote::create_job(Json job) const {
  const std::string name = checked("job", text_at(job, {"metadata", "name"}));
  const std::string mark = random_token(8);
  job["metadata"]["annotations"][kSubmissionAnnotation] = mark;
  try {
    api_.create(kube::jobs_in(name_space()), job);
  } catch (const kube::ApiError& error) {
    explain_not_found(error);
    throw;
  }
  Json created = get_job(name);
  if (text_at(created, {"metadata", "annotations", kSubmissionAnnotation}) != mark) {
    throw UsageError(fmt::format(
        "the namespace {0} has a job {1} already; choose another name, or run: iskra kill {1}",
        name_space(), name));
  }
  return created;
}

Json Remote::get_job(const std::string& name) const {
  Json job = api_.get(kube::jobs_in(name_space()).path_of(checked("job", name)));
  if (job.is_null()) {
    throw UsageError(
        fmt::format("the namespace {} has no job {}; see iskra list", name_space(), name));
  }
  return job;
}

void Remote::delete_job(const Json& job) const {
  api_.remove(kube::jobs_in(name_space()).path_of(text_at(job, {"metadata", "name"})),
              {{"preconditions", {{"uid", text_at(job, {"metadata", "uid"})}}}});
}

void Remote::withdraw_job(const Json& job) const {
  const std::string name = text_at(job, {"metadata", "name"});
  try {
    delete_job(job);
    log(LogLevel::kWarn, "deleted the job {}, whose program had not started", name);
  } catch (const Error& error) {
    log(LogLevel::kWarn, "cannot delete the job {}: {}", name, printable(error.what()));
  }
}

void Remote::explain_not_found(const kube::ApiError& error) const {
  if (error.status() != kube::kNotFound ||
      std::string_view(error.what()).starts_with("namespaces ")) {
    return;
  }
  throw ConfigError(fmt::format(
      "the cluster at {} does not know IskraJobs; install Iskra as docs/kubernetes.md says",
      access_.url));
}

}  // namespace iskra::detail
