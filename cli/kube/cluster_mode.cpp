// `iskra submit --deploy-mode cluster`: creates the job, uploads the program if it is a local file,
// and follows the driver's log.
#include <atomic>
#include <csignal>

#include "cli/kube/commands.h"
#include "cli/kube/driver_log.h"
#include "cli/kube/terminal.h"
#include "core/base/log.h"
#include "core/os/signals.h"
#include "kube/http_status.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kPieceTimeout = 30s;

// How long an upload may fail before the command gives up. It is shorter than the launcher's own
// timeout (launcher/upload_server.cpp), so that the user is told why the program does not arrive.
constexpr auto kUploadTimeout = 45s;
constexpr auto kSendPause = 100ms;

// Uploads the program to the launcher in the driver's pod, through the API server's pod proxy. The
// response to each piece is the SHA-256 of the piece that the launcher wants next.
class Upload {
 public:
  Upload(const Remote& remote, const BundleSource& bundle)
      : remote_(remote), bundle_(bundle), wanted_(bundle.id()) {}

  // Returns once the launcher needs no more, or the job has ended.
  void run(JobWatch& watch) {
    for (JobView job = watch.now(); !wanted_.empty() && !job.ended(); job = watch.now()) {
      // A driver that reports progress has its program, so only the last response was lost.
      if (job.status.progress) return;
      if (job.status.phase == kube::JobPhase::kRunning && !rejected_) {
        send_next(job);
      } else {
        job.wait();
        deadline_ = Clock::now() + kUploadTimeout;
      }
    }
    log(LogLevel::kDebug, "sent {} bytes; the image had the rest", sent_);
  }

 private:
  void send_next(const JobView& job) {
    const std::string piece = bundle_.piece(wanted_);
    const std::string pod = kube::pods_in(remote_.name_space()).path_of(job.status.driver_pod);
    try {
      wanted_ = remote_.api().send(
          {.method = "POST",
           .target = fmt::format("{}:{}/proxy{}", pod, kube::kUploadPort, kPiecesPath),
           .headers = {{"Content-Type", "application/octet-stream"}},
           .body = piece,
           .timeout = kPieceTimeout,
           .stop = job.outdated});
      sent_ += piece.size();
      deadline_ = Clock::now() + kUploadTimeout;
    } catch (const IoError& error) {
      // The launcher answers 422 if the program cannot run in its pod.
      rejected_ = kube::is_status(error, kube::kUnprocessable);
      const bool refused =
          kube::is_status(error, kube::kForbidden) || kube::is_status(error, kube::kUnauthorized);
      if (refused || Clock::now() > deadline_) {
        throw IoError(fmt::format(
            "cannot send the program through the API server to port {} of the driver's pod: {}",
            kube::kUploadPort, error.what()));
      }
      job.wait(kSendPause);
    }
  }

  const Remote& remote_;
  const BundleSource& bundle_;
  std::string wanted_;  // The SHA-256 of the piece to send next, or empty when all is sent.
  // The launcher has refused the program, so the job will fail and say why.
  bool rejected_ = false;
  std::size_t sent_ = 0;
  Clock::time_point deadline_ = Clock::now() + kUploadTimeout;
};

}  // namespace

int run_in_cluster(const Remote& remote, const JobRequest& request, const JobOptions& options) {
  kube::Json job;
  // Whether the job can go on without this process. Until its upload is complete it cannot, so a
  // signal then deletes the job.
  std::atomic<bool> independent = request.bundle == nullptr;
  TerminationSignals signals;
  job = remote.create_job(request.job);
  const std::string name = kube::text_at(job, {"metadata", "name"});
  signals.on_signal([&, name](int signal) {
    if (!independent) return remote.withdraw_job(job);
    if (signal == SIGPIPE) return;
    log(LogLevel::kWarn,
        "job {0} goes on; see `iskra logs -f -n {1} {0}`, or `iskra kill -n {1} {0}`", name,
        remote.name_space());
  });
  log(LogLevel::kInfo, "created the job {} in the namespace {}", name, remote.name_space());
  if (options.no_wait && independent) {
    print_out(name + "\n");
    return 0;
  }

  JobWatch watch(remote, job);
  try {
    if (request.bundle) Upload(remote, *request.bundle).run(watch);
  } catch (const Error&) {
    signals.block_if_terminating();
    remote.withdraw_job(job);
    throw;
  }
  independent = true;
  if (!options.no_wait) return follow_job(remote, watch);
  print_out(name + "\n");
  const JobView now = watch.now();
  return now.ended() ? report_end(now) : 0;
}

}  // namespace iskra::detail
