// Compares a request with the job that has its name.
#include "cli/kube/attachment.h"

#include <fmt/format.h>

#include <set>

#include "cli/kube/batch_pod.h"
#include "core/os/file.h"
#include "kube/job.h"

namespace iskra::detail {
namespace {

using kube::field;
using kube::Json;
using kube::text_at;

// A hash of the spec as it was submitted. With it, an equal spec needs no dry run, which a full
// quota on jobs would refuse.
constexpr const char* kSpecAnnotation = "iskra.dev/submitted-spec";

std::string hash_of_spec(const Json& job) { return sha256(kube::to_text(field(job, {"spec"}))); }

// Adds the path of each field in which the two values differ. A list counts as one field. The
// values are never shown, since a variable or a setting may be a secret.
// NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as a spec.
void find_differences(const Json& ours, const Json& theirs, const std::string& path,
                      std::set<std::string>& found) {
  if (ours == theirs) return;
  if (!ours.is_object() || !theirs.is_object()) {
    found.insert(path);
    return;
  }
  for (const Json* side : {&ours, &theirs}) {
    for (const auto& entry : side->items()) {
      const char* const key = entry.key().c_str();
      find_differences(field(ours, {key}), field(theirs, {key}), path + "." + key, found);
    }
  }
}

// The spec that the server would store for `job`, with its defaults. A dry run is refused under a
// name that is taken, so it gets another.
Json spec_as_stored(const Remote& remote, Json job) {
  job["metadata"]["name"] = "dry-run-" + random_token(8);
  const std::string target = kube::jobs_in(remote.name_space()).path + "?dryRun=All";
  return field(remote.api().ask(target, job), {"spec"});
}

std::set<std::string> differences(const Remote& remote, const Json& wanted, const Json& existing) {
  std::set<std::string> found;
  find_differences(spec_as_stored(remote, wanted), field(existing, {"spec"}), "spec", found);
  found.erase("spec.suspend");
  // Once someone has edited the job, what these fields were when it was submitted is unknown.
  if (kube::integer_at(existing, {"metadata", "generation"}) > 1) {
    for (const char* name : {"spec.backoffLimit", "spec.activeDeadlineSeconds",
                             "spec.startDeadlineSeconds", "spec.ttlSecondsAfterFinished"}) {
      found.erase(name);
    }
  }
  if (found.erase("spec.upload.sha256") != 0) found.insert("the files that are sent along");
  return found;
}

void check_is_same_run(const Remote& remote, const Json& wanted, const Json& existing) {
  const kube::IskraJob job = kube::IskraJob::from(existing);
  if (job.status.finished()) {
    remote.refuse_name(job.name, fmt::format("which has ended as {}", name_of(job.status.phase)));
  }
  if (job.deleting) remote.refuse_name(job.name, "which is being deleted");
  if (text_at(existing, {"metadata", "annotations", kSpecAnnotation}) == hash_of_spec(wanted))
    return;
  const std::set<std::string> found = differences(remote, wanted, existing);
  if (found.empty()) return;
  remote.refuse_name(job.name, fmt::format("which differs in {}", fmt::join(found, ", ")));
}

}  // namespace

SubmittedJob create_or_attach(const Remote& remote, const JobRequest& request) {
  if (!request.name_stem.empty()) {
    if (const auto pod = BatchPod::find(remote)) return pod->create_or_take_over(request);
  }
  Json wanted = request.job;
  wanted["metadata"]["annotations"][kSpecAnnotation] = hash_of_spec(wanted);
  auto [job, is_new] = remote.create_or_get_job(std::move(wanted));
  if (!is_new) check_is_same_run(remote, request.job, job);
  return {.job = std::move(job), .is_new = is_new};
}

}  // namespace iskra::detail
