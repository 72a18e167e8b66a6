// `iskra-history`, which serves the commands that work on stored files: `history` and `report` show
// event logs, and `finish-save` completes an interrupted save. The `iskra` command executes this
// program with its own arguments.
#include <iskra/error.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "cli/options.h"
#include "core/base/log.h"
#include "storage/fs/remote/remote_file_system.h"
#include "ui/server/history.h"

namespace iskra::detail {
namespace {

[[noreturn]] void serve(ui::History& history, const ViewOptions& options) {
  const HttpServer server(options.host, options.port,
                          [&](const HttpQuery& query) { return ui::answer(query, history); });
  log(LogLevel::kInfo, "the web UI is at {}", server.url());
  while (true) pause();
}

void write_report(ui::History& history, const ViewOptions& options) {
  const std::vector<std::string> ids = history.ids();
  if (ids.empty()) throw UsageError(options.log + " holds no event log");
  if (ids.size() > 1) {
    throw UsageError(fmt::format("{0} holds {1} event logs; name one, such as {0}/{2}", options.log,
                                 ids.size(), ids.back()));
  }
  std::string page;
  history.visit(ids.front(), [&](const ui::Application& one) { page = ui::report_of(one); });
  const std::string path = options.output.empty() ? ids.front() + ".html" : options.output;
  if (path.ends_with(".jsonl")) throw UsageError(path + " is a name for a log, not for a report");
  std::ofstream file(path, std::ios::binary);
  file << page;
  file.close();
  if (!file) throw_errno("cannot write " + path);
  log(LogLevel::kInfo, "wrote {}", path);
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) try {
  using iskra::detail::Invocation;
  const std::optional<Invocation> call = iskra::detail::parse_command_line(argc, argv);
  if (!call) return 0;
  if (call->verb == Invocation::Verb::kFinishSave) {
    const auto resolution = iskra::detail::finish_save(call->folder);
    std::puts(!resolution ? "The output is whole already."
              : resolution == iskra::detail::Resolution::kFinished
                  ? "The save is complete."
                  : "The save is undone, and the table is as it was before. Run the job again.");
    return 0;
  }
  iskra::detail::ui::History history(call->view.log, call->view.allows_missing);
  if (call->verb == Invocation::Verb::kHistory) iskra::detail::serve(history, call->view);
  iskra::detail::write_report(history, call->view);
  return 0;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "iskra: error: %s\n", error.what());
  return iskra::detail::kCommandFailed;
}
