// `iskra submit --deploy-mode client`: the program is this process's child and the job's driver.
// This process does what a kubelet does for a driver pod: it reports that the driver is alive,
// records how the driver ends, and stops the driver if the job ends first.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "cli/kube/client_lease.h"
#include "cli/kube/commands.h"
#include "cli/kube/driver_host.h"
#include "cli/kube/job_watch.h"
#include "cli/kube/program_files.h"
#include "cli/kube/terminal.h"
#include "core/os/environment.h"
#include "core/os/process.h"
#include "core/os/signals.h"
#include "core/settings.h"
#include "kube/time.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kTerminationGrace = 30s;  // The time from SIGTERM to SIGKILL, as in a pod.
constexpr auto kFinalStatusTimeout = 5s;

// A memfd that a child process inherits, and opens by path(). Its content is in no file system.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view text = "") : file_(memfd_create("iskra", MFD_CLOEXEC)) {
    if (file_.get() < 0 || write(file_.get(), text.data(), text.size()) != std::ssize(text)) {
      throw_errno("cannot make a file in memory");
    }
  }

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

  // Lets `child` inherit the file, and puts the file's path into its environment as `variable`.
  void give(Spawn& child, const char* variable) const {
    child.descriptors[file_.get()] = file_.get();
    child.environment[variable] = path();
  }

 private:
  Descriptor file_;
};

std::atomic<pid_t> driver_process{0};

// Forwards a signal to the driver, except for a SIGINT from the terminal. The terminal sends Ctrl-C
// to the driver too, and a second SIGINT would cut the driver's cleanup short.
void forward_signal(int signal, siginfo_t* info, void* /*context*/) {
  const pid_t driver = driver_process;
  if (driver != 0 && (signal != SIGINT || info->si_code != SI_KERNEL)) kill(driver, signal);
}

void install_signal_forwarding() {
  struct sigaction action{};
  action.sa_sigaction = &forward_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
}

// Runs the driver, and returns its exit code. If the job ends first, as when it is deleted, this
// terminates the driver and returns nothing.
std::optional<int> supervise(Spawn request, JobWatch& watch) {
  request.attached = true;
  const pid_t driver = driver_process = spawn(request);
  install_signal_forwarding();
  bool stopped = false;
  {
    const std::jthread watchdog([&](const std::stop_token& done) {
      while (!done.stop_requested() && !watch.now().ended()) {
        kube::pause_until(Clock::now() + 200ms, done);
      }
      stopped = !done.stop_requested();
      for (const int signal : {SIGTERM, SIGKILL}) {
        if (!done.stop_requested()) kill(driver, signal);
        kube::pause_until(Clock::now() + kTerminationGrace, done);
      }
    });
    await_exit(driver);
  }
  driver_process = 0;
  const int code = exit_code_of(driver);
  return stopped ? std::nullopt : std::optional(code);
}

// Returns the driver's ISKRA_CONF: the submitted settings, with the operator's amendments over
// them. The job file's iskra.local.dir is left out, because it names a folder in the pods.
std::string conf_for(const JobRequest& request, const std::string& job_file) {
  Conf conf = request.conf;
  for (const auto& [key, value] : kube::JobFile::parse(job_file).conf) {
    if (key != "iskra.local.dir") conf.set(key, value);
  }
  return conf_to_json(conf);
}

std::optional<kube::JobOutcome> run_driver(const JobRequest& request,
                                           const kube::ClientFile& client, JobWatch& watch) {
  Spawn driver{request.program, request.command, request.variables};
  driver.environment[kConfVariable] = conf_for(request, client.job_file);
  const MemoryFile client_file(client.to_text());
  const MemoryFile termination_file;
  client_file.give(driver, kube::kClientFileVariable);
  termination_file.give(driver, kube::kTerminationFileVariable);
  std::optional<ScratchFolder> sent;
  if (request.bundle && !Manifest::parse(request.bundle->manifest()).has_program()) {
    link_bundle(*request.bundle, sent.emplace(std::filesystem::temp_directory_path()).path());
    driver.environment[kBundleVariable] = sent->path();
  }
  const std::optional<int> code = supervise(driver, watch);
  if (!code) return std::nullopt;
  return kube::JobOutcome{*code,
                          kube::bounded_message(kube::read_mounted_file(termination_file.path()))};
}

// Waits briefly for the operator to record the outcome, so that the user's next command finds the
// job finished.
void await_end(JobWatch& watch) {
  const auto deadline = Clock::now() + kFinalStatusTimeout;
  for (JobView job = watch.now(); !job.ended() && Clock::now() < deadline; job = watch.now()) {
    job.wait(1s);
  }
}

}  // namespace

int run_as_client(const Remote& remote, const JobRequest& request, const JobOptions& options) {
  kube::ClientFile client{.host = driver_host(options.driver_host, remote.access().url),
                          .secret = random_token(32),
                          .manifest = request.bundle ? request.bundle->manifest() : "",
                          .access = remote.access()};
  kube::Json job;
  std::optional<TerminationSignals> signals(std::in_place);
  job = remote.create_job(request.job);
  signals->on_signal([&](int /*signal*/) { remote.withdraw_job(job); });
  JobWatch watch(remote, job);
  log(LogLevel::kInfo, "created the job {} in the namespace {}, with its driver here at {}",
      watch.now().name, remote.name_space(), client.host);
  std::optional<kube::JobOutcome> outcome;
  try {
    const kube::Json found = await_lease(remote, job, watch);
    if (found.is_null()) return report_end(watch.now());
    HeldLease lease(remote, found, client.secret);
    client.job_file = kube::text_at(found, {"metadata", "annotations", kube::kJobFileAnnotation});
    signals.reset();
    outcome = run_driver(request, client, watch);
    if (outcome) lease.record(*outcome);
  } catch (const Error&) {
    remote.withdraw_job(job);
    throw;
  }
  if (!outcome) return report_end(watch.now());
  await_end(watch);
  if (const std::string advice = advice_for(0, outcome->message); !advice.empty()) {
    print_error(advice);
  }
  return outcome->exit_code;
}

}  // namespace iskra::detail
