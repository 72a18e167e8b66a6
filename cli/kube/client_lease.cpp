// Finds, renews and annotates a job's Lease, as "Client mode" in docs/contract.md describes.
#include "cli/kube/client_lease.h"

#include "cli/kube/terminal.h"
#include "core/os/resources.h"
#include "core/settings.h"
#include "kube/objects.h"
#include "kube/time.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using kube::field;
using kube::Json;
using kube::text_at;

// The period is short enough that after one request times out, the next still arrives before the
// Lease expires.
constexpr auto kRenewalPeriod = 2s;
constexpr int kOutcomeTries = 5;

// The job's Secret has the Lease's name, labels and owner, so it is deleted with the job.
Json secret_beside(const Json& lease, const std::string& secret) {
  Json object = {{"apiVersion", "v1"}, {"kind", "Secret"}, {"immutable", true}};
  object["stringData"][kube::kSecretKey] = secret;
  for (const char* key : {"name", "labels", "ownerReferences"}) {
    object["metadata"][key] = field(lease, {"metadata", key});
  }
  return object;
}

}  // namespace

Json await_lease(const Remote& remote, const Json& job, JobWatch& watch) {
  const std::string uid = text_at(job, {"metadata", "uid"});
  const auto leases =
      kube::leases_in(remote.name_space(), fmt::format("{}={}", kube::kJobUidLabel, uid));
  Json found;
  const auto take_if_owned = [&](const Json& lease) {
    if (kube::controller_of(lease) == uid) found = lease;
  };
  for (std::chrono::milliseconds pause = 20ms;; pause = std::min(2 * pause, 1000ms)) {
    const JobView now = watch.now();
    if (now.ended()) return nullptr;
    (void)remote.api().list(leases, take_if_owned, {});
    if (!found.is_null()) return found;
    now.wait(pause);
  }
}

HeldLease::HeldLease(const Remote& remote, const Json& lease, const std::string& secret)
    : api_(remote.api()),
      path_(kube::leases_in(remote.name_space()).path_of(text_at(lease, {"metadata", "name"}))) {
  api_.create(kube::secrets_in(remote.name_space()), secret_beside(lease, secret));
  renew();
  renewer_ = std::jthread([this](const std::stop_token& stop) {
    for (;;) {
      kube::pause_until(Clock::now() + kRenewalPeriod, stop);
      if (stop.stop_requested()) return;
      try {
        renew();
      } catch (const Error& error) {
        log(LogLevel::kWarn, "cannot renew the job's Lease, which lapses after {} s: {}",
            kube::kClientLeaseSeconds, printable(error.what()));
      }
    }
  });
}

void HeldLease::renew() const {
  api_.patch(path_, {{"spec",
                      {{"holderIdentity", host_name()},
                       {"leaseDurationSeconds", kube::kClientLeaseSeconds},
                       {"renewTime", kube::micro_time(std::chrono::system_clock::now())}}}});
}

void HeldLease::record(const kube::JobOutcome& outcome) const {
  Json changes;
  changes["metadata"]["annotations"][kube::kOutcomeAnnotation] = kube::to_text(outcome.to_json());
  for (int tries = 1;; ++tries) {
    try {
      return api_.patch(path_, changes);
    } catch (const Error& error) {
      if (tries == kOutcomeTries) {
        return log(LogLevel::kWarn, "cannot record the outcome, so the job will show as failed: {}",
                   printable(error.what()));
      }
      std::this_thread::sleep_for(kube::retry_delay(tries, error));
    }
  }
}

}  // namespace iskra::detail
