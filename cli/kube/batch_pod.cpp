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

// The name of the batch/v1 Job that controls the pod, or an empty string.
std::string batch_job_of(const Json& pod) {
  for (const Json& owner : field(pod, {"metadata", "ownerReferences"})) {
    if (field(owner, {"controller"}) == true && text_at(owner, {"apiVersion"}) == "batch/v1" &&
        text_at(owner, {"kind"}) == "Job") {
      return text_at(owner, {"name"});
    }
  }
  return "";
}

// Whether a pod of the Job that follows another does the same piece of work. Without indexes, a pod
// of several completions may as well do the next piece.
bool has_known_work(const Json& batch_job) {
  const Json& spec = field(batch_job, {"spec"});
  return text_at(spec, {"completionMode"}) == "Indexed" ||
         (kube::integer_at(spec, {"completions"}) <= 1 &&
          kube::integer_at(spec, {"parallelism"}) <= 1);
}

void warn_of_second_copy(const std::string& since) {
  log(LogLevel::kWarn,
      "a pod that replaces this one would start the job a second time, since {}; pass a --job-name "
      "that is the same for both pods",
      since);
}

// When the first process started, in clock ticks since the node's boot. In /proc/PID/stat, that is
// the twentieth word after the command's name.
std::string container_start() {
  constexpr int kStartTimeWord = 20;
  const std::string stat = kube::read_mounted_file("/proc/1/stat");
  std::istringstream words(stat.substr(stat.rfind(')') + 1));
  std::string word;
  for (int i = 0; i < kStartTimeWord; ++i) words >> word;
  return word;
}

// It differs for each run of the container. The first process is not the container's own in a pod
// that shares its processes, but each run has a new root file system, which is the first mount.
std::string container_run() {
  constexpr std::size_t kLength = 16;
  const std::string mounts = kube::read_mounted_file("/proc/self/mountinfo");
  return sha256(container_start() + mounts.substr(0, mounts.find('\n'))).substr(0, kLength);
}

}  // namespace

std::optional<BatchPod> BatchPod::find(const Remote& remote) {
  const Json claims = own_token_claims();
  const std::string name = text_at(claims, {"pod", "name"});
  if (name.empty()) return std::nullopt;
  const std::string name_space = text_at(claims, {"namespace"});
  try {
    const Json pod = remote.api().get(kube::pods_in(name_space).path_of(name));
    // The command may work on another cluster than the one that it runs in.
    const bool is_own = text_at(pod, {"metadata", "uid"}) == text_at(claims, {"pod", "uid"});
    const std::string owner = is_own ? batch_job_of(pod) : "";
    if (owner.empty()) return std::nullopt;
    const std::string path = fmt::format("/apis/batch/v1/namespaces/{}/jobs/{}", name_space, owner);
    if (has_known_work(remote.api().get(path))) return BatchPod(remote, pod);
    warn_of_second_copy("its Job has several completions and no indexes");
  } catch (const kube::ApiError& error) {
    if (error.status() != kube::kForbidden) throw;
    warn_of_second_copy("this command may not get its own pod and that pod's Job");
  }
  return std::nullopt;
}

BatchPod::BatchPod(const Remote& remote, const Json& pod)
    : remote_(&remote),
      pods_(kube::pods_in(text_at(pod, {"metadata", "namespace"}))),
      name_(text_at(pod, {"metadata", "name"})),
      work_(kube::controller_of(pod) + "/" +
            text_at(pod, {"metadata", "annotations", "batch.kubernetes.io/job-completion-index"})),
      container_run_(container_run()) {}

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
      // A job that has ended runs again, like the rest of the pod's script, which may have removed
      // its output by now.
      if (earlier.deleting || earlier.status.finished()) continue;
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

// Kubernetes replaces only a pod that has failed or is being deleted.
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
