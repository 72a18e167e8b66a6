#include "driver/journal/journal.h"

#include <iskra/error.h>

#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {
namespace {

// A driver that is killed loses the tasks that ended within this time. A store charges for a write.
constexpr std::chrono::milliseconds kWritePeriodOnVolume{100};
constexpr std::chrono::milliseconds kWritePeriodOnStore{250};
constexpr std::int64_t kAttemptsPerRun = 10'000'000'000;
// A resumed run holds all results in memory until their jobs come. Beyond this many bytes, only
// small ones are kept, such as counts and the names of a save's parts.
constexpr std::uint64_t kMostResultBytes = std::uint64_t{512} << 20;
constexpr std::uint64_t kSmallResultBytes = std::uint64_t{4} << 10;
constexpr int kMostUnknownJobsNamed = 5;

std::uint64_t result_bytes_of(const FinishedTask& task) {
  std::uint64_t bytes = 0;
  for (const std::string& result : task.results) bytes += result.size();
  return bytes;
}

}  // namespace

Journal::Journal(const Settings& settings, const std::optional<Script>& script,
                 const std::optional<JobAttempt>& job) try
    : identity_(identify_application(settings, script, job)),
      folder_(settings.resume_dir, identity_.key.name, /*is_private=*/!job),
      claim_(folder_, identity_.attempt),
      earlier_(read_log(folder_, identity_.key, identity_.program)) {
  header_ = earlier_.header
                ? *earlier_.header
                : JournalHeader{identity_.program, job ? random_token(8) : folder_.token()};
  earlier_.tasks.for_each(
      [&](const FinishedTask& task) { result_bytes_ += result_bytes_of(task); });
} catch (const IoError& error) {
  throw IoError(fmt::format("cannot use iskra.resume.dir: {}", error.what()));
}

void Journal::begin(int default_parallelism, Observer observer) {
  observer_ = std::move(observer);
  if (!earlier_.header) header_.default_parallelism = default_parallelism;
  // The token must be there before a save uses it, or the next run would not know that save.
  log_.emplace(folder_, identity_.key, header_, claim_.run()).write({});
  for (const std::string& loss : earlier_.losses) announce_loss(loss);
  if (earlier_.header) {
    observer_.announce({fmt::format("resuming from the journal {}, which has {} finished tasks",
                                    folder_.path(), earlier_.tasks.size())});
  } else {
    observer_.announce({"starting a new journal, " + folder_.path()});
  }
  writer_ = std::jthread([this](const std::stop_token& stop) { keep_writing(stop); });
}

void Journal::end(bool has_succeeded) {
  writer_ = {};
  if (!has_succeeded) flush();
  const std::lock_guard writing(writing_);
  if (!log_) return;
  log_.reset();
  has_warned_ = false;
  warn_of_failure([&] {
    if (claim_.renew() != Claim::State::kHeld) return;
    if (has_succeeded) {
      folder_.remove_all();
    } else {
      claim_.release();
    }
  });
}

AttemptId Journal::first_attempt() const { return AttemptId{claim_.run() * kAttemptsPerRun}; }

std::string Journal::copy_folder() const {
  return child_path(folder_.path(), JournalFolder::kMaps);
}

std::vector<FinishedTask> Journal::take_tasks(const Plan& plan) {
  std::unique_lock lock(mutex_);
  std::vector<FinishedTask> tasks = earlier_.tasks.take(plan);
  std::map<Fingerprint, std::vector<std::string>> copies;  // It has a key for each known stage.
  for (const FinishedTask& task : tasks) {
    std::vector<std::string>& names = copies[task.stage];
    if (task.copy) names.push_back(name_of(*task.copy));
  }
  for (const PlanNode& node : plan.nodes) {
    const auto found = copies.find(node.fingerprint);
    if (found != copies.end() && !found->second.empty()) copies_[node.id] = found->second;
  }
  // The job in which the last run ended takes all that is left, unless something has changed.
  const PlanNode& last = plan.nodes.back();
  const bool is_unknown = earlier_.tasks.size() > 0 && !copies.contains(last.fingerprint) &&
                          last.definition->kind == NodeKind::kAction &&
                          last.definition->function != FunctionId::kOpen &&
                          ++unknown_jobs_ <= kMostUnknownJobsNamed;
  lock.unlock();
  if (is_unknown) {
    announce_loss(fmt::format(
        "{} is not in the journal: its input, a captured value, a broadcast or the memory of a "
        "slot has changed, or the earlier runs have not reached it or not kept its results",
        describe(*last.definition)));
  }
  return tasks;
}

void Journal::record(RecordTask command) {
  const std::uint64_t bytes = result_bytes_of(command.task);
  const std::lock_guard lock(mutex_);
  if (bytes > kSmallResultBytes && result_bytes_ + bytes > kMostResultBytes) return;
  result_bytes_ += bytes;
  if (command.task.copy) copies_[command.rdd].push_back(name_of(*command.task.copy));
  queue_.emplace_back(std::move(command.task));
}

void Journal::drop(RddId rdd) {
  const std::lock_guard lock(mutex_);
  if (const auto copies = copies_.extract(rdd)) {
    std::ranges::move(copies.mapped(), std::back_inserter(dropped_copies_));
  }
}

void Journal::job_succeeded() {
  const std::lock_guard lock(mutex_);
  std::ranges::move(dropped_copies_, std::back_inserter(unwanted_copies_));
  dropped_copies_.clear();
}

std::optional<std::string> Journal::note(const Fingerprint& key) {
  const std::lock_guard lock(mutex_);
  const auto found = earlier_.notes.find(key);
  return found == earlier_.notes.end() ? std::nullopt : std::optional(found->second);
}

void Journal::set_note(const Fingerprint& key, const std::string& value) {
  std::unique_lock lock(mutex_);
  if (std::exchange(earlier_.notes[key], value) == value) return;
  queue_.emplace_back(JournalNote{key, value});
  lock.unlock();
  flush();
}

void Journal::flush() {
  const auto shield = shield_from_cancellation();
  const std::lock_guard writing(writing_);
  std::unique_lock lock(mutex_);
  const std::vector<JournalEntry> entries = std::exchange(queue_, {});
  lock.unlock();
  if (!log_ || entries.empty()) return;
  warn_of_failure([&] {
    std::string bytes;
    for (const JournalEntry& entry : entries) bytes += encode_entry(entry);
    log_->write(bytes);
  });
}

void Journal::keep_writing(const std::stop_token& stop) {
  // Removing many files from a store takes long, and must not hold up the claim's renewal.
  constexpr std::ptrdiff_t kMostRemovedAtOnce = 128;
  using Clock = std::chrono::steady_clock;
  const auto period = folder_.files().is_remote() ? kWritePeriodOnStore : kWritePeriodOnVolume;
  std::condition_variable_any never_notified;
  std::unique_lock lock(mutex_);
  for (Clock::time_point renewed = Clock::now();;) {
    never_notified.wait_for(lock, stop, period, [] { return false; });
    if (stop.stop_requested()) return;
    const auto first =
        unwanted_copies_.end() - std::min(std::ssize(unwanted_copies_), kMostRemovedAtOnce);
    const std::vector<std::string> unwanted(first, unwanted_copies_.end());
    unwanted_copies_.erase(first, unwanted_copies_.end());
    lock.unlock();
    if (Clock::now() - renewed >= Claim::kRenewalPeriod) {
      renewed = Clock::now();
      renew_claim();
    }
    flush();  // The results that were made from a copy come before its removal.
    {
      const std::lock_guard writing(writing_);
      if (log_) warn_of_failure([&] { folder_.remove(JournalFolder::kMaps, unwanted); });
    }
    lock.lock();
  }
}

void Journal::renew_claim() {
  Claim::State state = Claim::State::kHeld;
  std::unique_lock writing(writing_);
  if (log_) warn_of_failure([&] { state = claim_.renew(); });
  if (state == Claim::State::kHeld) return;
  log_.reset();
  writing.unlock();
  if (state == Claim::State::kTakenOver) {
    observer_.taken_over("a later run of this application has taken over its journal, " +
                         folder_.path());
  } else {
    announce_loss(fmt::format("the journal {} has been removed, so this run cannot be resumed",
                              folder_.path()));
  }
}

// The caller must hold `writing_`.
void Journal::warn_of_failure(const std::function<void()>& step) {
  try {
    step();
  } catch (const Error& error) {
    if (std::exchange(has_warned_, true)) return;
    log(LogLevel::kWarn, "cannot keep the journal in iskra.resume.dir up to date: {}",
        error.what());
  }
}

}  // namespace iskra::detail
