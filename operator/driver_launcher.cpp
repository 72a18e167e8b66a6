// Creates an attempt's objects, and classifies the API server's refusals as permanent or transient.
#include "operator/driver_launcher.h"

#include <fmt/format.h>
#include <openssl/rand.h>

#include <array>
#include <string_view>
#include <utility>

#include "kube/api_client.h"
#include "kube/http_status.h"
#include "operator/objects/job_objects.h"
#include "operator/reconcile/attempt.h"

namespace iskra::detail::kube {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = Refusal::Kind;

constexpr std::chrono::seconds kAccessReviewTtl{30};

std::string random_secret() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw IoError("cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// Whether retrying cannot help. The parts of a job that shape its pods are immutable, so a pod that
// is invalid, or that violates a Pod Security Standard, would be refused again.
bool is_final(const ApiError& error) {
  return error.invalid() ||
         std::string_view(error.what()).find("violates PodSecurity") != std::string_view::npos;
}

Json pod_review(const std::string& name_space, const std::string& user) {
  const Json groups = Json::array(
      {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + name_space});
  const Json action = {{"namespace", name_space}, {"verb", "create"}, {"resource", "pods"}};
  return {{"apiVersion", "authorization.k8s.io/v1"},
          {"kind", "LocalSubjectAccessReview"},
          {"spec", {{"user", user}, {"groups", groups}, {"resourceAttributes", action}}}};
}

// Adds the resources for which a quota's refusal demands a limit, as in "failed quota: team: must
// specify limits.cpu for: driver; limits.memory for: driver". Returns whether any was new.
bool add_required_limits(std::string_view refusal, std::set<std::string>& required) {
  const std::size_t start = refusal.find("must specify ");
  if (start == std::string_view::npos) return false;
  const std::size_t before = required.size();
  for (const std::string name : {"cpu", "memory"}) {
    if (refusal.find("limits." + name, start) != std::string_view::npos) required.insert(name);
  }
  return required.size() > before;
}

// Runs `create`, and turns whatever it throws for a refusal into a LaunchError.
template <class Create>
void classifying_refusals(const Create& create) {
  try {
    create();
  } catch (const LaunchError&) {
    throw;
  } catch (const ApiError& error) {
    throw LaunchError(error, is_final(error) ? Kind::kPermanent : Kind::kTransient);
  } catch (const ConfigError& error) {
    throw LaunchError({kUnprocessable, error.what()}, Kind::kPermanent);
  } catch (const Json::exception& error) {
    const std::string message =
        fmt::format("a pod template has a value of the wrong type: {}", error.what());
    throw LaunchError({kUnprocessable, message}, Kind::kPermanent);
  }
}

}  // namespace

DriverLauncher::DriverLauncher(ApiClient api, JobDefaults defaults)
    : api_(std::move(api)), defaults_(std::move(defaults)) {}

void DriverLauncher::launch(const IskraJob& job, int attempt, bool is_queued) {
  classifying_refusals([&] {
    PodAdditions additions;
    if (is_queued) {
      std::optional<Json> placement = kueue_.placement_for(job, defaults_);
      if (!placement) return;
      additions.placement = std::move(*placement);
    }
    if (job.spec.client_mode) {
      create_owned(job, leases_in(job.name_space), client_lease(job, defaults_, additions));
    } else {
      create_driver(job, attempt, std::move(additions));
    }
  });
}

void DriverLauncher::enqueue(const IskraJob& job) {
  classifying_refusals(
      [&] { create_owned(job, workloads_in(job.name_space), kueue_.request_for(job, defaults_)); });
}

void DriverLauncher::create_driver(const IskraJob& job, int attempt, PodAdditions additions) {
  Json pod = driver_pod(job, defaults_, attempt, additions);
  require_role(job, text_at(pod, {"spec", "serviceAccountName"}));
  api_.create(secrets_in(job.name_space), job_secret(job, random_secret()));
  for (;; pod = driver_pod(job, defaults_, attempt, additions)) {
    try {
      return create_owned(job, pods_in(job.name_space), pod);
    } catch (const ApiError& error) {
      if (!add_required_limits(error.what(), additions.required_limits)) throw;
    }
  }
}

// Throws LaunchError unless `account` may create pods. Without this check the job would start, and
// fail only when its driver asks for executors.
void DriverLauncher::require_role(const IskraJob& job, const std::string& account) {
  const std::string user = fmt::format("system:serviceaccount:{}:{}", job.name_space, account);
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(authorized_, [](const auto& entry) { return entry.second < Clock::now(); });
    if (authorized_.contains(user)) return;
  }
  const Json review =
      api_.ask(fmt::format("/apis/authorization.k8s.io/v1/namespaces/{}/localsubjectaccessreviews",
                           job.name_space),
               pod_review(job.name_space, user));
  if (field(review, {"status", "allowed"}) != true) {
    const std::string message = fmt::format(
        "the service account {} may not create pods in the namespace {}; bind it to the driver's "
        "role, which the chart makes in each namespace of its value jobs.namespaces",
        account, job.name_space);
    throw LaunchError({kForbidden, message}, Kind::kUnauthorized);
  }
  const std::lock_guard lock(mutex_);
  authorized_[user] = Clock::now() + kAccessReviewTtl;
}

// Creates `object`, or accepts an existing one that the job owns. It exists already if an earlier
// response was lost or the cache is behind. It may then have filled a quota itself, in which case
// the server reports the quota and not the conflict.
void DriverLauncher::create_owned(const IskraJob& job, const Collection& collection,
                                  const Json& object) const {
  const std::string name = text_at(object, {"metadata", "name"});
  const auto is_ours = [&] { return controller_of(api_.get(collection.path_of(name))) == job.uid; };
  try {
    if (api_.create(collection, object)) return;
  } catch (const ApiError& error) {
    if (blames_quota(error.what()) && is_ours()) return;
    throw;
  }
  if (!is_ours()) {
    throw ApiError(kConflict, fmt::format("a {} named {} exists, and does not belong to this job",
                                          text_at(object, {"kind"}), name));
  }
}

}  // namespace iskra::detail::kube
