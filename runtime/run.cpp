// The implementation of iskra::run: it serves as an executor, or else runs the user's function as
// the driver and turns its exceptions and signals into an exit code.
#include <fcntl.h>
#include <iskra/run.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "core/globals/guard.h"
#include "core/os/signals.h"
#include "driver/cluster/pod_backend.h"
#include "driver/session.h"
#include "runtime/clusters.h"
#include "runtime/role.h"

namespace iskra {

// The arguments are ignored, since main may have changed them. role.cpp has already read the real
// ones.
void serve_if_executor(int /*argc*/, char** /*argv*/) {
  // From here on an executor runs no more of main, so its globals stay as they are now.
  detail::watch_globals(is_executor());
  if (is_executor()) detail::serve_as_executor();
  detail::allow_executor_processes({program_invocation_name});
}

namespace detail {
namespace {

// Opens /dev/null on any of descriptors 0 to 2 that is closed. Otherwise the next file to be opened
// would get that number, and log messages would be written into it.
void occupy_standard_descriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace

int run_driver(int argc, char** argv, const Conf& conf, bool optimised,
               const std::function<int(Context&)>& body) {
  occupy_standard_descriptors();
  std::optional<Context> context;
  TerminationSignals signals;
  try {
    context.emplace(conf, Arguments(argv + std::min(argc, 1), argv + argc));
    signals.on_signal([&session = Access::session(*context)](int signal) {
      const std::string reason = fmt::format("the driver got SIG{}", sigabbrev_np(signal));
      if (signal != SIGPIPE) log(LogLevel::kWarn, "{}, and is stopping", reason);
      write_termination_message(reason);
      session.note_failure(reason);
      session.stop(reason);
    });
    if (!optimised) {
      log(LogLevel::kWarn,
          "this program was built without optimisation, and runs several times slower; configure "
          "it with -DCMAKE_BUILD_TYPE=Release, or compile it with -O2");
    }
    const int code = body(*context);
    if (code != 0)
      Access::session(*context).note_failure(fmt::format("the program returned {}", code));
    context->stop();
    return code;
  } catch (...) {
    signals.block_if_terminating();
    const std::string message = describe_current_exception();
    if (context) {
      Access::session(*context).note_failure(message);
      context->stop();
    }
    write_termination_message(message);
    if (log_format() == LogFormat::kJson) {
      log_line(LogLevel::kError, message);
    } else {
      (void)std::fprintf(stderr, "%s: error: %s\n", program_invocation_short_name, message.c_str());
    }
    return 1;
  }
}

}  // namespace detail
}  // namespace iskra
