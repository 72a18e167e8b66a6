// Creates, reads and deletes IskraJobs, with error messages for the command line's user.
#include "cli/kube/remote.h"

#include "cli/kube/retrying_client.h"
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
    : access_(access_for(options)),
      login_(kube::log_in(access_)),
      http_(make_http_client(access_.url, "", login_.options)),
      api_(with_retries(http_), login_.tokens) {}

Json Remote::create_job(Json job) const {
  auto [stored, is_new] = create_or_get_job(std::move(job));
  if (!is_new)
    refuse_name(text_at(stored, {"metadata", "name"}),
                "to which only a submission in cluster mode can attach");
  return std::move(stored);
}

std::pair<Json, bool> Remote::create_or_get_job(Json job) const {
  const std::string name = checked("job", text_at(job, {"metadata", "name"}));
  const std::string mark = random_token(8);
  job["metadata"]["annotations"][kSubmissionAnnotation] = mark;
  const kube::Collection jobs = kube::jobs_in(name_space());
  try {
    api_.create(jobs, job);
  } catch (const kube::ApiError& error) {
    explain_not_found(error);
    // The server checks a quota before the name, and it may be this very job that has filled it.
    if (!kube::blames_quota(error.what()) || api_.get(jobs.path_of(name)).is_null()) throw;
  }
  Json stored = get_job(name);
  const bool is_new = text_at(stored, {"metadata", "annotations", kSubmissionAnnotation}) == mark;
  return {std::move(stored), is_new};
}

void Remote::refuse_name(const std::string& name, const std::string& which) const {
  throw UsageError(fmt::format(
      "the namespace {0} has a job {1} already, {2}; choose another name, or run: iskra kill {1}",
      name_space(), name, which));
}

Json Remote::get_job(const std::string& name) const {
  Json job = api_.get(kube::jobs_in(name_space()).path_of(checked("job", name)));
  if (job.is_null()) {
    throw UsageError(
        fmt::format("the namespace {} has no job {}; see iskra list", name_space(), name));
  }
  return job;
}

Json Remote::get_cron_job(const std::string& name) const {
  Json found = api_.get(kube::cron_jobs_in(name_space()).path_of(checked("schedule", name)));
  if (found.is_null()) {
    throw UsageError(fmt::format("the namespace {} has no IskraCronJob {}; see kubectl get icj",
                                 name_space(), name));
  }
  return found;
}

void Remote::for_each_job(const kube::Collection& jobs,
                          const kube::ApiClient::Visitor& visit) const {
  try {
    (void)api_.list(jobs, visit, {});
  } catch (const kube::ApiError& error) {
    explain_not_found(error);
    throw;
  }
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
