#include "executor/executor_main.h"

#include <getopt.h>
#include <iskra/detail/core/registry.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <thread>

#include "core/net/connection.h"
#include "core/os/file.h"
#include "core/os/output_tap.h"
#include "core/os/resources.h"
#include "core/os/signals.h"
#include "executor/crash_reporter.h"
#include "executor/executor.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {
namespace {

constexpr std::chrono::seconds kJoinLimit{30};
constexpr int kHeartbeatsPerTimeout = 6;
constexpr int kDriverPeer = -2;  // An id that no executor has, nor the shared volume.

// Only a backend writes these arguments, so they need no more than getopt.
class Arguments {
 public:
  Arguments(int argc, char** argv) {
    std::vector<option> known{{"iskra-executor", no_argument, nullptr, 0}};
    for (const char* name : {"driver-host", "driver-port", "id", "host", "slots", "scratch",
                             "secret-file", "memory", "node", "main-folder"}) {
      known.push_back({name, required_argument, nullptr, 0});
    }
    known.emplace_back();
    optind = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    for (int found = 0, code = 0;
         (code = getopt_long(argc, argv, "", known.data(), &found)) != -1;) {
      if (code != 0) throw ConfigError("bad arguments; only a driver starts an executor");
      values_[known[found].name] = optarg == nullptr ? "" : optarg;
    }
  }

  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  const std::string& operator[](const std::string& name) const {
    if (!has(name))
      throw ConfigError("--" + name + " is missing; only a driver starts an executor");
    return values_.at(name);
  }

 private:
  std::map<std::string, std::string> values_;
};

ExecutorOptions options_from(const Arguments& arguments) {
  ExecutorOptions options;
  options.id = parse<int>(arguments["id"]);
  options.slots = parse<int>(arguments["slots"]);
  options.memory = arguments.has("memory") ? parse<std::uint64_t>(arguments["memory"]) : 0;
  options.scratch_parent = arguments["scratch"];
  options.host = arguments["host"];
  options.node = arguments.has("node") ? arguments["node"] : host_name();
  std::ifstream file(arguments["secret-file"]);
  if (!std::getline(file, options.secret) || options.secret.empty()) {
    throw IoError("cannot read the application's secret from " + arguments["secret-file"]);
  }
  return options;
}

// The connection to the driver. Any thread may send.
class DriverLink {
 public:
  DriverLink(const std::string& host, std::uint16_t port, const std::string& secret) try
      : client_(host, port, secret, give_up_after(kJoinLimit)) {
  } catch (const IoError& error) {
    throw IoError(
        fmt::format("cannot join the driver at {} port {}: {}", host, port, error.what()));
  }

  // Heartbeats that are not acknowledged for this long show that the driver's host is gone.
  void give_up_after_silence(std::chrono::milliseconds limit) {
    client_.limit_unacknowledged(limit);
  }

  // A failure shows where the main thread receives.
  void send(const wire::ToDriver& message) noexcept {
    const std::lock_guard lock(sending_);
    try {
      client_.send(message.SerializeAsString(), [](auto) {});
    } catch (const IoError& error) {
      log(LogLevel::kDebug, "cannot reach the driver: {}", error.what());
    }
  }

  wire::ToExecutor receive(const Client::OnWait& on_wait) {
    wire::ToExecutor message;
    if (!message.ParseFromString(client_.receive(on_wait))) {
      throw ParseError("the driver sent a malformed message");
    }
    return message;
  }

 private:
  Client client_;
  std::mutex sending_;
};

wire::Welcome join(DriverLink& driver) {
  wire::ToDriver greeting;
  greeting.mutable_greeting()->set_engine_id(engine_id());
  greeting.mutable_greeting()->set_function_table_id(function_table_id());
  driver.send(greeting);
  wire::Welcome welcome = driver.receive(give_up_after(kJoinLimit)).welcome();
  if (!welcome.refusal().empty()) throw ConfigError(welcome.refusal());
  return welcome;
}

Settings settings_from(const wire::Welcome& welcome) {
  Conf conf;
  for (int i = 0; i < std::min(welcome.keys_size(), welcome.values_size()); ++i) {
    conf.set(welcome.keys(i), welcome.values(i));
  }
  return Settings(conf);
}

// The thread ends with the process.
void send_heartbeats(const std::shared_ptr<DriverLink>& driver, std::chrono::milliseconds period) {
  std::thread([driver, period] {
    wire::ToDriver heartbeat;
    heartbeat.set_heartbeat(true);
    for (;;) {
      std::this_thread::sleep_for(period);
      driver->send(heartbeat);
    }
  }).detach();
}

// A killed driver cannot remove the folder that it made for this executor. Only an empty one goes.
void remove_scratch_parent(const Arguments& arguments) { rmdir(arguments["scratch"].c_str()); }

std::string created(const std::string& shared_folder) {
  std::error_code error;
  if (!shared_folder.empty()) std::filesystem::create_directories(shared_folder, error);
  if (!error) return shared_folder;
  throw IoError(fmt::format("cannot create {} (iskra.shuffle.sharedDir): {}", shared_folder,
                            error.message()));
}

void announce(const std::shared_ptr<DriverLink>& driver, const Executor& executor,
              std::chrono::milliseconds timeout) {
  wire::ToDriver hello;
  *hello.mutable_hello() = executor.hello();
  driver->send(hello);
  driver->give_up_after_silence(timeout);
  send_heartbeats(driver, timeout / kHeartbeatsPerTimeout);
  report_crashes([driver](wire::Crash crash) {
    wire::ToDriver message;
    *message.mutable_crash() = std::move(crash);
    driver->send(message);
  });
}

// A pod's log goes with the pod, so its executor sends the driver a copy. It lasts as long as the
// process, since a task that was left behind may still print.
OutputTap* send_output(const std::shared_ptr<DriverLink>& driver, std::uint64_t rate) {
  static auto* const kTap = new OutputTap(rate, [driver](std::string_view lines) {
    wire::ToDriver message;
    message.set_output(std::string(lines));
    driver->send(message);
  });
  return kTap;
}

// Returns when the connection ends, with whether the application has.
bool serve_driver(DriverLink& driver, Executor& executor) {
  try {
    for (;;) {
      wire::ToExecutor message = driver.receive([](auto) {});
      if (message.has_farewell()) return true;
      executor.receive(std::move(message));
    }
  } catch (const IoError& error) {
    log(LogLevel::kDebug, "the executor ends: {}", error.what());
    return false;
  }
}

void serve(const Arguments& arguments) {
  ExecutorOptions options = options_from(arguments);
  const auto driver = std::make_shared<DriverLink>(
      arguments["driver-host"], parse<std::uint16_t>(arguments["driver-port"]), options.secret);
  const wire::Welcome welcome = join(*driver);
  const Settings settings = settings_from(welcome);
  set_log_level(settings.log_level);
  set_log_format(settings.log_format);
  if (options.memory == 0) {
    const std::uint64_t limit = available_memory();
    options.memory = std::min(settings.executor_memory.value_or(limit), limit);
  }
  options.shared_folder = created(welcome.shared_folder());
  wire::Peer& block_server = options.driver.emplace();
  block_server.set_id(kDriverPeer);
  block_server.set_host(arguments["driver-host"]);
  block_server.set_port(welcome.block_port());

  std::optional<Executor> executor;
  const auto clean_up = [&] {
    executor->stop();
    remove_scratch_parent(arguments);
  };
  TerminationSignals signals;
  std::promise<void> ended;
  const auto output = std::make_shared<std::atomic<OutputTap*>>();
  executor.emplace(options, settings, [driver, output](const wire::ToDriver& message) {
    // What a task has printed goes first, because the application may end with that task.
    if (OutputTap* const tap = *output; tap != nullptr && message.has_task_end()) tap->catch_up();
    driver->send(message);
  });
  announce(driver, *executor, settings.network_timeout);
  if (settings.master.kind == Master::Kind::kKubernetes)
    *output = send_output(driver, settings.executor_log_rate);
  signals.on_signal([&, end = ended.get_future().share()](int signal) {
    if (signal == SIGTERM) {
      wire::ToDriver leaving;
      leaving.set_leaving(true);
      driver->send(leaving);
      end.wait_for(settings.hand_off_timeout);
    }
    clean_up();
  });
  const bool application_ended = serve_driver(*driver, *executor);
  clean_up();
  if (application_ended && !options.shared_folder.empty()) remove_tree(options.shared_folder);
  ended.set_value();
}

}  // namespace

void executor_main(int argc, char** argv) {
  prctl(PR_SET_NAME, std::filesystem::path(argv[0]).filename().c_str());
  buffer_stdout_by_line();
  int code = 0;
  std::optional<Arguments> arguments;
  try {
    serve(arguments.emplace(argc, argv));
  } catch (const std::exception& error) {
    if (arguments && arguments->has("scratch")) remove_scratch_parent(*arguments);
    log(LogLevel::kError, "executor: {}", error.what());
    code = 1;
  }
  stop_connector();
  // A task that was left behind may still run, so nothing static is destroyed.
  (void)std::fflush(nullptr);
  _exit(code);
}

}  // namespace iskra::detail
