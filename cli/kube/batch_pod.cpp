#include "cli/kube/batch_pod.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "core/base/log.h"
#include "kube/http_status.h"
#include "kube/job.h"
#include "kube/objects.h"

namespace iskra::detail {
namespace {

using kube::field;
using kube::Json;
using kube::text_at;

constexpr const char* kKeyLabel = "iskra.dev/submission-key";
constexpr const char* kSubmitterAnnotation = "iskra.dev/submitter";  // POD/CONTAINER-RUN.
constexpr std::size_t kKeyLength = 32;
constexpr std::size_t kNameEndingLength = 6;

// What this pod's service account token says of the pod, or null. The host name would not do,
// since it differs from the pod's name in an indexed Job and on the node's network.
Json own_token_claims() {
  constexpr const char* kToken = "/var/run/secrets/kubernetes.io/serviceaccount/token";
  std::error_code ignored;
  if (environment_variable("KUBERNETES_SERVICE_HOST").empty() ||
      !std::filesystem::exists(kToken, ignored)) {
    return nullptr;
  }
  const std::string token = kube::read_mounted_file(kToken);  // HEADER.CLAIMS.SIGNATURE
  const std::size_t start = token.find('.') + 1;
  std::string claims;
  absl::WebSafeBase64Unescape(token.substr(start, token.rfind('.') - start), &claims);
  return field(kube::parse_or_discard(claims), {"kubernetes.io"});
}

bool belongs_to_batch_job(const Json& pod) {
  for (const Json& owner : field(pod, {"metadata", "ownerReferences"})) {
    if (field(owner, {"controller"}) != true) continue;
    return text_at(owner, {"apiVersion"}) == "batch/v1" && text_at(owner, {"kind"}) == "Job";
  }
  return false;
}

// When the container's first process started, in clock ticks since the node's boot. In
// /proc/PID/stat, that is the twentieth word after the command's name.
std::string container_start() {
  constexpr int kStartTimeWord = 20;
  const std::string stat = kube::read_mounted_file("/proc/1/stat");
  std::istringstream words(stat.substr(stat.rfind(')') + 1));
  std::string word;
  for (int i = 0; i < kStartTimeWord; ++i) words >> word;
  return word;
}

}  // namespace

std::optional<BatchPod> BatchPod::find(const Remote& remote) {
  const Json claims = own_token_claims();
  const std::string name = text_at(claims, {"pod", "name"});
  if (name.empty()) return std::nullopt;
  Json pod;
  try {
    pod = remote.api().get(kube::pods_in(text_at(claims, {"namespace"})).path_of(name));
  } catch (const kube::ApiError& error) {
    if (error.status() != kube::kForbidden) throw;
    log(LogLevel::kWarn,
        "this command may not get its own pod, {}, so a pod that replaces it would start the job "
        "a second time; allow that, or pass --job-name",
        name);
  }
  // The command may work on another cluster than the one that it runs in.
  const bool is_own = text_at(pod, {"metadata", "uid"}) == text_at(claims, {"pod", "uid"});
  if (!is_own || !belongs_to_batch_job(pod)) return std::nullopt;
  return BatchPod(remote, pod);
}

BatchPod::BatchPod(const Remote& remote, const Json& pod)
    : remote_(&remote),
      pods_(kube::pods_in(text_at(pod, {"metadata", "namespace"}))),
      name_(text_at(pod, {"metadata", "name"})),
      work_(kube::controller_of(pod) + "/" +
            text_at(pod, {"metadata", "annotations", "batch.kubernetes.io/job-completion-index"})),
      container_run_(container_start()) {}

SubmittedJob BatchPod::create_or_take_over(const JobRequest& request) const {
  Json job = request.job;
  const std::string key = sha256(work_ + kube::to_text(job["spec"])).substr(0, kKeyLength);
  job["metadata"]["labels"][kKeyLabel] = key;
  job["metadata"]["annotations"][kSubmitterAnnotation] = name_ + "/" + container_run_;
  kube::Collection same_key = kube::jobs_in(remote_->name_space());
  same_key.selector = fmt::format("{}={}", kKeyLabel, key);

  std::set<std::string> taken_names;
  for (int count = 0;; ++count) {
    const std::string name =
        request.name_stem + "-" + sha256(key + std::to_string(count)).substr(0, kNameEndingLength);
    if (taken_names.contains(name)) continue;
    std::multimap<std::string, Json> by_age;
    remote_->for_each_job(same_key, [&](const Json& each) {
      by_age.emplace(text_at(each, {"metadata", "creationTimestamp"}), each);
    });
    for (const auto& [created, object] : by_age) {
      const kube::IskraJob earlier = kube::IskraJob::from(object);
      taken_names.insert(earlier.name);
      // A failure is what the Job's own backoffLimit is for, so it is tried again.
      if (earlier.deleting || earlier.status.phase == kube::JobPhase::kFailed) continue;
      if (is_cut_off(text_at(object, {"metadata", "annotations", kSubmitterAnnotation})) &&
          claim(earlier.uid)) {
        return {.job = object, .has_heir = true};
      }
    }
    if (taken_names.contains(name)) continue;
    job["metadata"]["name"] = name;
    auto [stored, is_new] = remote_->create_or_get_job(job);
    if (is_new) return {.job = std::move(stored), .is_new = true, .has_heir = true};
  }
}

// A pod that still runs, or has succeeded, is another of the Job's completions, and its job is its
// own. Kubernetes replaces only a pod that has failed or is being deleted.
bool BatchPod::is_cut_off(const std::string& submitter) const {
  const std::string name = submitter.substr(0, submitter.find('/'));
  if (name == name_) return submitter != name_ + "/" + container_run_;
  if (name.empty()) return false;
  const Json pod = remote_->api().get(pods_.path_of(url_encode(name)));
  return pod.is_null() || text_at(pod, {"status", "phase"}) == "Failed" ||
         !text_at(pod, {"metadata", "deletionTimestamp"}).empty();
}

// A script that submits one spec several times means several jobs, so each run of the container
// takes a job over only once. Returns whether this is that once. Every pod can write to /dev/shm,
// even with a read-only image.
bool BatchPod::claim(const std::string& job_uid) const {
  const std::string path = fmt::format("/dev/shm/iskra-attached-{}-{}", container_run_, job_uid);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR));
  if (file.get() < 0 && errno != EEXIST) throw_errno("cannot create " + path);
  return file.get() >= 0;
}

}  // namespace iskra::detail
