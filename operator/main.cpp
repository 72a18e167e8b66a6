// `iskra-operator`. Its `run` command serves the health endpoints, waits to become the leader, and
// runs the Controller. `prepare-uninstall` and `await-job` are the Helm chart's hooks.
#include <fmt/format.h>
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "core/base/log.h"
#include "iskra/version.h"
#include "operator/chart_hooks.h"
#include "operator/controller.h"
#include "operator/health.h"
#include "operator/leader_election.h"

namespace iskra::detail::kube {
namespace {

struct Options {
  std::string server;
  std::set<std::string> namespaces;
  bool all_namespaces = false;
  bool verbose = false;
  std::string log_format = "text";

  JobDefaults defaults;
  std::string pod_security_context = "{}";
  std::string job_defaults = "{}";
  LeaderElection::Options election;
  // A socket on "::" takes IPv4 too, but only a kernel with IPv6 can make one.
  std::string address = std::filesystem::exists("/proc/net/if_inet6") ? "::" : "0.0.0.0";
  std::uint16_t port = 8081;

  Uninstall uninstall;
  std::string deployment;
  std::string job;
  // In seconds. It is shorter than Helm's default timeout, so that the hook fails first and says
  // why.
  int timeout = 240;
};

void declare_common(CLI::App& app, Options& options) {
  const auto dns_label = [](const std::string& text) -> std::string {
    const bool plain = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == text.npos;
    return plain && !text.empty() ? "" : "'" + text + "' is not the name of a namespace";
  };
  auto* some = app.add_option("--namespace", options.namespaces,
                              "A namespace to serve; may be repeated. By default, the pod's own")
                   ->check(dns_label)
                   ->allow_extra_args(false);
  app.add_flag("--all-namespaces", options.all_namespaces, "Serve every namespace")->excludes(some);
  app.add_option("--server", options.server,
                 "Outside a pod: an API address that needs no credentials, as of kubectl proxy");
  app.add_flag("--verbose", options.verbose, "Log every retry");
  app.add_option("--log-format", options.log_format, "Of this program's own log")
      ->check(CLI::IsMember({"text", "json"}));
}

void declare_run(CLI::App& app, Options& options) {
  JobDefaults& defaults = options.defaults;
  const auto json_object = [](const std::string& text) -> std::string {
    return parse_or_discard(text).is_object() ? "" : "not a JSON object";
  };
  app.add_option("--default-image", defaults.image, "The image of a job that names none")
      ->required();
  app.add_option("--driver-service-account", defaults.driver_service_account,
                 "The service account of a driver whose job names none")
      ->required();
  app.add_option("--image-pull-policy", defaults.image_pull_policy, "For jobs' pods")
      ->check(CLI::IsMember({"Always", "IfNotPresent", "Never"}));
  app.add_option("--image-pull-secret", defaults.image_pull_secrets,
                 "A Secret with which jobs' pods pull images; may be repeated");
  app.add_option("--pod-security-context", options.pod_security_context,
                 "The securityContext of jobs' pods, as JSON")
      ->check(json_object);
  app.add_option("--job-defaults", options.job_defaults, "The chart's jobs.defaults, as JSON")
      ->check(json_object);
  app.add_option("--driver-metrics-port", defaults.driver_metrics_port,
                 "Where drivers serve their metrics, and nothing else; by default nowhere");
  auto* pod = app.add_option("--pod-name", options.election.pod_name, "This replica's pod");
  app.add_option("--pod-uid", options.election.pod_uid, "Its uid, for it to own the Lease");
  app.add_option("--leader-lease", options.election.lease,
                 "Act only while holding this Lease of the pod's namespace")
      ->needs(pod);
  app.add_option("--http-address", options.address, "Where /healthz, /readyz and /metrics listen")
      ->capture_default_str();
  app.add_option("--http-port", options.port, "Their port")->capture_default_str();
}

Credentials credentials_for(const Options& options) {
  if (options.server.empty()) return in_cluster_credentials();
  Credentials credentials;
  credentials.url = options.server;
  credentials.own_namespace = options.namespaces.empty() ? "default" : *options.namespaces.begin();
  credentials.tokens = std::make_shared<FixedToken>("");
  return credentials;
}

// Returns a token that is stopped by SIGTERM or SIGINT. Call this before any other thread starts,
// so that every thread inherits the signal mask and only sigwait receives the signals.
std::stop_token stop_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source = source]() mutable {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
  }).detach();
  return source.get_token();
}

// Runs the operator until a stop is requested. The Controller is made only after the election is
// won, so a replica that stands by holds no cache, and a new leader starts from a fresh list.
void serve(const ApiClient& api, const std::vector<std::string>& namespaces, const Options& options,
           const std::stop_token& stop) {
  Metrics metrics(namespaces);
  LeaderElection election(api, options.election);
  std::mutex mutex;
  std::optional<Controller> controller;
  const auto ready = [&] {
    const std::lock_guard lock(mutex);
    return controller ? controller->ready() : election.api_reachable();
  };
  const auto scrape = [&] {
    const std::lock_guard lock(mutex);
    return metrics.scrape(controller ? controller->gauge_values() : GaugeValues{});
  };
  const HttpServer health(options.address, options.port, health_routes(ready, scrape));

  const bool elects = !options.election.lease.empty();
  if (elects) log(LogLevel::kInfo, "waiting for the Lease {}", options.election.lease);
  if (elects && !election.acquire(stop)) return;
  std::unique_lock lock(mutex);
  controller.emplace(api, namespaces, options.defaults, metrics);
  lock.unlock();
  log(LogLevel::kInfo, "operator {} runs the jobs of {}", iskra::version(),
      options.all_namespaces ? "all namespaces" : fmt::to_string(fmt::join(namespaces, ", ")));
  if (!elects) return pause_until(std::chrono::steady_clock::time_point::max(), stop);
  election.hold(stop);
  lock.lock();
  controller.reset();
  lock.unlock();
  election.release();
}

int run_operator(int argc, char** argv) {
  CLI::App app("Runs IskraJobs on Kubernetes.", "iskra-operator");
  app.set_version_flag("--version", std::string(iskra::version()));
  app.require_subcommand(1);
  Options options;
  CLI::App* run = app.add_subcommand("run", "Run the jobs of the namespaces");
  CLI::App* clear = app.add_subcommand("prepare-uninstall", "Fail if one of them is running");
  CLI::App* await = app.add_subcommand("await-job", "Wait until one is Complete, for helm test");
  for (CLI::App* each : {run, clear, await}) declare_common(*each, options);
  declare_run(*run, options);
  clear->add_flag("--delete-running-jobs", options.uninstall.deletes_running,
                  "Delete those instead");
  clear->add_option("--deployment", options.deployment, "The operator's, to stop")->required();
  await->add_option("name", options.job, "The job")->required();
  for (CLI::App* each : {clear, await}) {
    each->add_option("--timeout", options.timeout, "In seconds")->capture_default_str();
  }
  CLI11_PARSE(app, argc, argv);

  if (options.verbose) set_log_level(LogLevel::kDebug);
  if (options.log_format == "json") set_log_format(LogFormat::kJson);
  const std::stop_token stop = *run ? stop_on_signal() : std::stop_token();
  const Credentials credentials = credentials_for(options);
  const ApiClient api(credentials);
  std::vector<std::string> namespaces(options.namespaces.begin(), options.namespaces.end());
  if (namespaces.empty()) namespaces = {options.all_namespaces ? "" : credentials.own_namespace};
  options.election.name_space = credentials.own_namespace;
  options.defaults.pod_security_context = parse_or_discard(options.pod_security_context);
  options.defaults.layers = DefaultLayers(parse_or_discard(options.job_defaults));
  options.uninstall.namespaces = namespaces;
  options.uninstall.deployment = fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}",
                                             credentials.own_namespace, options.deployment);

  const std::chrono::seconds timeout(options.timeout);
  if (*run) serve(api, namespaces, options, stop);
  if (*clear) prepare_uninstall(api, options.uninstall, timeout);
  if (*await) await_job(api, namespaces.front(), options.job, timeout);
  return 0;
}

}  // namespace
}  // namespace iskra::detail::kube

int main(int argc, char** argv) {
  // By default glibc gives each thread a malloc arena of its own, and each arena would stay as
  // large as the largest reply that its thread has ever parsed.
  mallopt(M_ARENA_MAX, 2);
  try {
    return iskra::detail::kube::run_operator(argc, argv);
  } catch (const std::exception& error) {
    iskra::detail::log_line(iskra::detail::LogLevel::kError, error.what());
    return 1;
  }
}
