// Keeps counts for each running stage, and prints progress, summaries and warnings from them.
#include "driver/report/reporter.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "driver/report/translator.h"
#include "ui/model/remedies.h"
#include "ui/model/skew.h"

namespace iskra::detail {
namespace {

constexpr std::chrono::seconds kLinePeriod{5};
constexpr std::size_t kMostBars = 3;

double seconds(Time time) { return std::chrono::duration<double>(time).count(); }

const char* outcome_of(const TaskFinished& task) {
  if (task.error) return "failed";
  return task.restored ? "restored" : "done";
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Reporter::Reporter(const Settings& settings, bool on_terminal)
    : bars_(settings.show_progress && on_terminal),
      lines_(settings.show_progress),
      trace_(settings.trace_tasks),
      in_process_(settings.master.kind == Master::Kind::kLocal) {}

void Reporter::notice(Time now, const Notice& notice) {
  const std::lock_guard lock(mutex_);
  now_ = now;
  std::visit([this](const auto& held) { this->on(held); }, notice);
}

Progress Reporter::progress() {
  const std::lock_guard lock(mutex_);
  counts_.fill_in(progress_);
  progress_.executors = static_cast<int>(executors_.size());
  return progress_;
}

void Reporter::on(const JobStarted& notice) {
  is_python_ = notice.labels.is_python;
  counts_.add_job(notice);
}

void Reporter::on(const StageStarted& notice) {
  stages_[notice.stage] = {notice.name, now_, now_, notice.tasks};
  counts_.set_missing(notice.stage, notice.tasks);
}

void Reporter::on(const SkewFound& notice) {
  Stage& stage = stages_.at(notice.stage);
  if (ui::is_large(ui::record_of(notice))) return warn_of_skew(notice, stage);
  stage.small_skew = notice;
}

void Reporter::on(const OutputLost& notice) {
  counts_.set_missing(notice.stage, notice.missing);
  log(lines_ ? LogLevel::kInfo : LogLevel::kDebug, "stage {} has lost the output of {} partition{}",
      raw(notice.stage), notice.partitions.size(), notice.partitions.size() == 1 ? "" : "s");
  const auto running = stages_.find(notice.stage);
  if (running == stages_.end()) return;
  Stage& stage = running->second;
  stage.tasks = std::max(stage.tasks, notice.missing);
  stage.done = stage.tasks - notice.missing;
  stage.restored = std::min(stage.restored, stage.done);
}

void Reporter::on(const TasksPlanned& notice) const {
  log(lines_ ? LogLevel::kInfo : LogLevel::kDebug, "stage {} adapts: {}", raw(notice.stage),
      notice.choices);
}

void Reporter::on(const StageEnded& notice) {
  Stage stage = std::move(stages_.extract(notice.stage).mapped());
  if (bars_) draw_bars();
  if (!notice.complete) return;
  counts_.complete(notice.stage);
  if (lines_) log_summary(notice.stage, stage);
  if (stage.failed != 0) {
    log(LogLevel::kWarn, "stage {} retried {} failed attempt{}; the first: {}", raw(notice.stage),
        stage.failed, stage.failed == 1 ? "" : "s", stage.first_error);
  }
}

void Reporter::on(const TaskStarted& notice) {
  Stage& stage = stages_.at(notice.stage);
  stage.running[notice.attempt] = {notice.partition, notice.executor, now_};
  if (stage.small_skew && !stage.skewed_attempt &&
      ui::covers(notice, stage.small_skew->partition)) {
    stage.skewed_attempt = notice.attempt;
  }
  if (!notice.speculative) return;
  log(LogLevel::kInfo, "stage {} partition {} is slow, and gets a second attempt on executor {}",
      raw(notice.stage), notice.partition, raw(notice.executor));
}

Reporter::Stage& Reporter::end_attempt(StageId id, AttemptId attempt) {
  Stage& stage = stages_.at(id);
  stage.running.erase(attempt);
  if (stage.skewed_attempt == attempt) stage.skewed_attempt.reset();
  return stage;
}

void Reporter::on(const TaskFinished& notice) {
  if (trace_) trace(notice);
  Stage& stage = end_attempt(notice.stage, notice.attempt);
  if (notice.error) {
    if (stage.failed++ == 0) stage.first_error = *notice.error;
    log(LogLevel::kDebug, "stage {} partition {} failed on executor {}: {}", raw(notice.stage),
        notice.partition, raw(notice.executor), *notice.error);
    return;
  }
  stage.done += notice.partitions;
  if (notice.restored) stage.restored += notice.partitions;
  counts_.add_done(notice.stage, notice.partitions);
  const TaskMetrics& metrics = notice.metrics;
  stage.totals.local_bytes += metrics.local_bytes;
  stage.totals.remote_bytes += metrics.remote_bytes;
  stage.totals.other_node_bytes += metrics.other_node_bytes;
  stage.totals.spilled_bytes += metrics.spilled_bytes;
}

void Reporter::on(const TaskKilled& notice) { end_attempt(notice.stage, notice.attempt); }

void Reporter::on(const RolledBack& notice) {
  log(LogLevel::kWarn,
      "partition {} of {} came out differently when it was computed again, so what was made from "
      "it is computed again too",
      notice.partition, notice.name);
}

void Reporter::on(const Resumed& notice) {
  log(notice.is_loss ? LogLevel::kWarn : LogLevel::kInfo, "{}", notice.text);
  resumed_tasks_ += notice.tasks;
  if (notice.tasks > 0) ++resumed_stages_;
  if (notice.is_loss && first_loss_.empty()) first_loss_ = notice.text;
  if (resumed_tasks_ == 0 && first_loss_.empty()) return;
  progress_.resumed =
      fmt::format("{} task{} of {} stage{}", resumed_tasks_, resumed_tasks_ == 1 ? "" : "s",
                  resumed_stages_, resumed_stages_ == 1 ? "" : "s");
  if (!first_loss_.empty()) progress_.resumed += "; " + first_loss_;
}

void Reporter::on(const ExecutorLeaving& notice) {
  log(LogLevel::kInfo, "executor {} {}, and is leaving", raw(notice.executor), notice.reason);
}

void Reporter::on(const ExecutorJoined& notice) {
  executors_[notice.executor] = notice;
  log(in_process_ || !lines_ ? LogLevel::kDebug : LogLevel::kInfo,
      "executor {} joined: node {}, {} slots", raw(notice.executor), notice.node, notice.slots);
}

void Reporter::on(const ExecutorLost& notice) {
  lost_.push_back(notice.executor);
  // If a task is blamed for the loss, that task's error carries the backtrace, so only the first
  // line of the reason is logged here.
  const std::size_t length = notice.crashed_attempt ? notice.reason.find('\n') : std::string::npos;
  log(notice.cause == ExecutorLost::Cause::kLeft ? LogLevel::kInfo : LogLevel::kWarn,
      "executor {} {}", raw(notice.executor), notice.reason.substr(0, length));
}

void Reporter::on(const Tick& /*notice*/) {
  for (const ExecutorId executor : std::exchange(lost_, {})) executors_.erase(executor);
  for (auto& [id, stage] : stages_) {
    if (!stage.small_skew || !stage.skewed_attempt) continue;
    const Time started = stage.running.at(*stage.skewed_attempt).started;
    if (now_ - started < Time(ui::kLongSkewedTask)) continue;
    warn_of_skew(*stage.small_skew, stage);
    stage.small_skew.reset();
  }
  if (bars_) return draw_bars();
  for (auto& [id, stage] : stages_) {
    if (!lines_ || now_ - stage.last_line < kLinePeriod) continue;
    stage.last_line = now_;
    log(LogLevel::kInfo, "stage {} running: {} of {} tasks done{} [{}]", raw(id), stage.done,
        stage.tasks, describe_oldest(stage), stage.name);
  }
}

// Names the attempt that holds a stage up, if one has run since the line before.
std::string Reporter::describe_oldest(const Stage& stage) const {
  if (stage.running.empty()) return "";
  const Attempt& oldest = stage.running.begin()->second;
  if (now_ - oldest.started < kLinePeriod) return "";
  return fmt::format("; partition {} has run for {:.0f} s on executor {}", oldest.partition,
                     seconds(now_ - oldest.started), raw(oldest.executor));
}

void Reporter::trace(const TaskFinished& task) {
  const ExecutorJoined& executor = executors_[task.executor];
  log_line(
      LogLevel::kInfo,
      fmt::format("task {}: host {} process {} thread {} stage {} partition {}, {} in {:.3f} s",
                  raw(task.attempt), executor.node, executor.process, task.metrics.thread,
                  raw(task.stage), task.partition, outcome_of(task), seconds(task.duration)));
}

void Reporter::log_summary(StageId id, const Stage& stage) const {
  if (stage.restored == stage.done && stage.restored > 0) {
    return log(LogLevel::kInfo, "stage {} restored: the output of {} tasks in {:.2f} s [{}]",
               raw(id), stage.done, seconds(now_ - stage.started), stage.name);
  }
  const TaskMetrics& totals = stage.totals;
  std::string details;
  if (totals.local_bytes + totals.remote_bytes != 0) {
    details = fmt::format("; shuffle read {} B local", totals.local_bytes);
    if (!in_process_) {
      details += fmt::format(", {} B from other executors, {} B of it from other nodes",
                             totals.remote_bytes, totals.other_node_bytes);
    }
  }
  if (totals.spilled_bytes != 0) details += fmt::format("; spilled {} B", totals.spilled_bytes);
  if (stage.restored != 0)
    details += fmt::format("; restored the output of {} more", stage.restored);
  log(LogLevel::kInfo, "stage {} finished: {} tasks in {:.2f} s{} [{}]", raw(id),
      stage.done - stage.restored, seconds(now_ - stage.started), details, stage.name);
}

void Reporter::warn_of_skew(const SkewFound& skew, const Stage& stage) const {
  log(LogLevel::kWarn, "stage {} ({}) is skewed: partition {} {}. {}", raw(skew.stage), stage.name,
      skew.partition, ui::describe(ui::record_of(skew)),
      ui::remedy_for_skew(skew.operation).in(is_python_ ? ui::kPython : ui::kCpp));
}

void Reporter::draw_bars() const {
  std::string line;
  const std::size_t count = std::min(stages_.size(), kMostBars);
  auto at = stages_.begin();
  for (std::size_t i = 0; i < count; ++i, ++at) {
    const Stage& stage = at->second;
    const std::size_t width = (terminal_width() - 1) / count;
    const std::string head = fmt::format("[Stage {}:", raw(at->first));
    const std::string tail =
        fmt::format("({} + {}) / {}]", stage.done, stage.running.size(), stage.tasks);
    const std::size_t room = width - std::min(width, head.size() + tail.size());
    std::string bar(room * stage.done / std::max(stage.tasks, 1), '=');
    bar += '>';
    bar.resize(room, ' ');
    line += (head + bar + tail).substr(0, width);
  }
  set_status_line(line);
}

}  // namespace iskra::detail
