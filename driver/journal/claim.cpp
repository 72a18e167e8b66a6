#include "driver/journal/claim.h"

#include <fcntl.h>
#include <iskra/error.h>
#include <sys/stat.h>

#include "core/base/log.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {
namespace {

constexpr std::string_view kRuns = JournalFolder::kRuns;
constexpr std::string_view kReleased = "released";
constexpr std::chrono::seconds kLease{6};
constexpr std::chrono::milliseconds kWatchPeriod{250};

}  // namespace

Claim::Claim(const JournalFolder& folder, std::optional<int> attempt)
    : folder_(folder), run_(attempt.value_or(1) - 1) {
  has_lease_ = !attempt && (folder.files().is_remote() || !try_lock());
  std::vector<std::string> earlier = folder.names_in(kRuns);
  std::erase_if(earlier, [](const std::string& name) { return !run_in(name); });
  if (has_lease_ && !earlier.empty()) await_lease_expiry(earlier.back());
  for (const std::vector<std::string>& names : {earlier, folder.names_in(JournalFolder::kLog)}) {
    for (const std::string& name : names) run_ = std::max(run_, run_in(name).value_or(-1) + 1);
  }
  name_ = run_prefix(run_) + random_token(8);
  folder.write(kRuns, name_, std::to_string(renewals_));
  if (state() != State::kHeld) {
    folder.remove(kRuns, {name_});
    throw_busy();
  }
  folder.remove(kRuns, earlier);
}

// Returns false if the volume has no locks. Unlike flock's, this lock does not pass to a forked
// child, which may outlive a driver that is killed.
bool Claim::try_lock() {
  const std::string path = child_path(folder_.path(), "lock");
  lock_ = Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE));
  if (lock_.get() < 0) throw_errno("cannot create " + path);
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(lock_.get(), F_SETLK, &whole) == 0) return true;
  if (errno == EACCES || errno == EAGAIN) throw_busy();
  return false;
}

void Claim::await_lease_expiry(const std::string& name) const {
  const std::string path = folder_.path_of(kRuns, name);
  const auto heartbeat = [&]() -> std::optional<std::string> {
    try {
      return read_whole_file(path);
    } catch (const IoError&) {
      return std::nullopt;  // It is being replaced, or another run has removed it.
    }
  };
  const std::optional<std::string> first = heartbeat();
  if (first == kReleased) return;
  log(LogLevel::kInfo, "waiting {} s to be sure that the last run of this application has ended",
      kLease.count());
  StoreWait wait("take over " + folder_.path());
  for (auto waited = kWatchPeriod; waited <= kLease; waited += kWatchPeriod) {
    wait.begin();
    wait.pause(kWatchPeriod);
    const std::optional<std::string> now = heartbeat();
    if (now == kReleased) return;
    if (now != first) throw_busy();
  }
}

Claim::State Claim::state() const {
  State state = State::kRemoved;
  for (const std::string& name : folder_.names_in(kRuns)) {
    if (name != name_ && run_in(name) >= run_) return State::kTakenOver;
    if (name == name_) state = State::kHeld;
  }
  return state;
}

Claim::State Claim::renew() {
  const State now = state();
  if (now == State::kHeld && has_lease_) folder_.write(kRuns, name_, std::to_string(++renewals_));
  return now;
}

void Claim::release() {
  if (has_lease_) folder_.write(kRuns, name_, kReleased);
  lock_ = Descriptor();
}

void Claim::throw_busy() const {
  throw IoError(fmt::format(
      "another run of this program, with the same arguments, is using {}; wait for it to end, or "
      "give this one another folder",
      folder_.path()));
}

}  // namespace iskra::detail
