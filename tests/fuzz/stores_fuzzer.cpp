// The readers of what a store or the environment says, and of what processes print.
#include <sstream>

#include "core/base/line_throttle.h"
#include "core/base/log.h"
#include "core/net/proxy.h"
#include "core/os/file.h"
#include "driver/report/secret_patterns.h"
#include "storage/commit/commit_record.h"
#include "storage/commit/receipts.h"
#include "storage/fs/remote/store_error.h"
#include "tests/fuzz/fuzzing.h"
#include "ui/event_log/output.h"

namespace {

using iskra::detail::CommitRecord;
using iskra::test::require;

void commit_record(std::string_view text) {
  const std::string again = CommitRecord::parse(text, "record").text();
  require(CommitRecord::parse(again, "record").text() == again);
}

void receipt(std::string_view name) {
  const std::optional<iskra::detail::Receipt> found = iskra::detail::Receipt::parse(name);
  require(!found || found->name() == name);
}

void store_message(std::string_view text) {
  require(iskra::detail::without_secrets(std::string(text)).find('\n') == std::string::npos);
}

void proxy_exemptions(std::string_view text) {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("HTTPS_PROXY", "proxy.test:1", 1);
  setenv("NO_PROXY", std::string(text.substr(text.size() / 2)).c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  iskra::detail::proxy_for("https", std::string(text.substr(0, text.size() / 2)), 0);
  require(iskra::detail::proxy_for("https", "127.0.0.1", 0).empty());
}

void secrets(std::string_view text) {
  std::size_t end = 0;
  for (const std::string_view secret : iskra::detail::ui::secrets_inside(text)) {
    const auto start = static_cast<std::size_t>(secret.data() - text.data());
    require(start >= end && start + secret.size() <= text.size());
    end = start + secret.size();
  }
}

// Whatever a process prints comes back from its stored log, and under no other name.
void output(std::string_view text) {
  namespace ui = iskra::detail::ui;
  iskra::detail::LineThrottle throttle(1024);
  throttle.add(text);
  const std::string lines = throttle.take_rest({});
  (void)iskra::detail::executor_output_in(text, 1);

  const iskra::detail::ScratchFolder folder("/tmp");
  ui::LogWriter writer(folder.path(), ui::kOutputSeries, std::string(ui::kOutputHeader) + '\n');
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) writer.add(ui::stored_line("1", line));
  writer.flush(0);
  ui::StoredOutput stored(folder.path());
  std::string again;
  stored.read("1", [&](std::string_view line) { again.append(line).push_back('\n'); });
  require(again == lines && stored.sizes().size() <= 1);
  writer.add(text);  // A file that is damaged must do no harm.
  writer.close();
  (void)stored.sizes();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(
      data, size, {commit_record, store_message, proxy_exemptions, secrets, receipt, output});
}
