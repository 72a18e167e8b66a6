// Saving without an atomic rename. Tasks write under _temporary. The driver locks the folder, takes
// _SUCCESS away, brings the winners' files into the folder, and writes _SUCCESS last.
#include <fmt/core.h>
#include <iskra/error.h>

#include <map>
#include <set>

#include "core/file.h"
#include "core/log.h"
#include "storage/address.h"
#include "storage/commit_lock.h"
#include "storage/parallel.h"
#include "storage/remote_file_system.h"

namespace iskra::detail {
namespace {

class RemoteOutput final : public StagedOutput {
 public:
  RemoteOutput(const RemoteFileSystem& files, std::string folder, SaveMode mode)
      : files_(files),
        folder_(std::move(folder)),
        temporary_(inside(kTemporaryName)),
        staging_(temporary_ + "/" + random_token(8)),
        mode_(mode) {
    if (Address(folder_).path.empty()) {
      throw IoError(fmt::format("cannot save as all of {}; name a folder in it", folder_));
    }
    const std::optional<Entry> found = files_.find(folder_);
    if (found && !found->is_folder) {
      throw IoError(folder_ + " is a file, and a save overwrites only a folder");
    }
    existed_ = found.has_value();
    if (existed_) old_entries();
    lock_.emplace(files_, folder_, staging_);
  }

  ~RemoteOutput() override {
    try {
      if (state_ == State::kStaged || state_ == State::kCommitted) discard();
      if (state_ == State::kReplacing || state_ == State::kOvertaken) lock_->release();
    } catch (const std::exception& error) {
      log(LogLevel::kWarn, "{} may be left behind: {}", staging_, error.what());
    }
  }

  [[nodiscard]] std::string staging_folder() const override { return staging_; }

  void commit(const std::vector<StagedPart>& parts) override {
    // A finished output is a clearer cause than the lock that its job took.
    if (mode_ == SaveMode::kErrorIfExists) old_entries();
    lock_->acquire(mode_);
    try {
      publish(parts);
    } catch (const IoError&) {
      // Of steps that ran side by side, another one's failure may have come first.
      if (state_ != State::kOvertaken) throw;
      throw IoError(fmt::format(
          "this job stalled while it committed into {}, and another job took over; the folder may "
          "hold files of both, so overwrite it again",
          folder_));
    }
  }

 private:
  enum class State : std::uint8_t {
    kStaged,     // The save can be taken back.
    kReplacing,  // Taking it back would lose data. _temporary stays, so readers refuse the folder.
    kOvertaken,  // Another job took the lock in the middle of a step. _temporary stays too.
    kCommitted
  };

  [[nodiscard]] std::string inside(std::string_view name) const {
    return fmt::format("{}/{}", folder_, name);
  }

  void publish(const std::vector<StagedPart>& parts) {
    std::vector<Entry> old = old_entries();
    const std::vector<Entry> winners = staged(parts);
    try {
      if (!old.empty()) make_room(parts, old);
      for (const StagedPart& part : parts) placed_.push_back({inside(part.final_name)});
      in_parallel(parts.size(), [&](std::size_t i) {
        while_locked([&] { files_.transfer(winners[i], placed_[i].path); });
      });
    } catch (const IoError& error) {
      if (state_ != State::kReplacing) throw;
      throw IoError(fmt::format("{}. The files that were replaced are in {}, named old-*",
                                error.what(), staging_));
    }
    state_ = State::kReplacing;
    remove_all(old);
    remove_all(lock_->other_saves());
    while_locked([&] { files_.write_small(inside(kSuccessName), {}); });
    state_ = State::kCommitted;
  }

  // Runs a step that changes the folder. A store cannot refuse the request of a job that has lost
  // the lock. So if that happened during the step, the request may have landed in the output of
  // the job that took over, and that output must no longer pass for whole.
  void while_locked(const std::function<void()>& step) {
    if (!lock_->is_held()) throw_saved_meanwhile(folder_);
    std::exception_ptr failure;
    try {
      step();
    } catch (const IoError&) {
      failure = std::current_exception();
    }
    if (lock_->is_held()) {
      if (failure) std::rethrow_exception(failure);
      return;
    }
    state_ = State::kOvertaken;
    files_.write_small(staging_ + "/_overtaken", {});
    lock_->remove_other_tickets();
    files_.remove({inside(kSuccessName)});
    throw_saved_meanwhile(folder_);
  }

  // What a save that was killed has left under _temporary is in nobody's way.
  std::vector<Entry> old_entries() const {  // NOLINT(modernize-use-nodiscard): it also checks.
    std::vector<Entry> old = files_.children(folder_);
    std::erase_if(old, [&](const Entry& entry) { return entry.path == temporary_; });
    if (mode_ == SaveMode::kErrorIfExists && !old.empty()) {
      throw IoError(
          fmt::format("output folder {} already exists; remove it or choose another", folder_));
    }
    return old;
  }

  [[nodiscard]] std::vector<Entry> staged(const std::vector<StagedPart>& parts) const {
    std::map<std::string, Entry, std::less<>> attempts;
    for (const Entry& entry : files_.children(staging_)) attempts.emplace(name_of(entry), entry);
    std::vector<Entry> winners;
    for (const StagedPart& part : parts) {
      const auto found = attempts.find(part.staged_name);
      if (found == attempts.end()) {
        throw IoError(fmt::format("{}/{} is gone; has another job saved into this folder?",
                                  staging_, part.staged_name));
      }
      winners.push_back(found->second);
    }
    return winners;
  }

  // Sets aside the files whose names the parts will take, so that no old data goes before all the
  // new is there. Leaves in `old` what is still to be removed.
  void make_room(const std::vector<StagedPart>& parts, std::vector<Entry>& old) {
    while_locked([&] { files_.remove({inside(kSuccessName)}); });
    state_ = State::kReplacing;
    std::set<std::string_view> names;
    for (const StagedPart& part : parts) names.insert(part.final_name);
    in_parallel(old.size(), [&](std::size_t i) {
      if (!names.contains(name_of(old[i]))) return;
      while_locked([&] {
        if (old[i].is_folder) return files_.remove(old[i]);
        files_.transfer(old[i], fmt::format("{}/old-{}", staging_, name_of(old[i])));
      });
    });
    names.insert(kSuccessName);
    std::erase_if(old, [&](const Entry& entry) { return names.contains(name_of(entry)); });
  }

  void remove_all(const std::vector<Entry>& entries) {
    in_parallel(entries.size(),
                [&](std::size_t i) { while_locked([&] { files_.remove(entries[i]); }); });
  }

  // Another job may be saving here too, so a folder goes only if it is empty.
  void discard() {
    if (state_ == State::kStaged && !placed_.empty() && lock_->is_held()) remove_all(placed_);
    lock_.reset();
    files_.remove({staging_, 0, true});
    if (!files_.children(temporary_).empty()) return;
    files_.remove({temporary_, 0, true});
    if (!existed_ && files_.children(folder_).empty()) files_.remove({folder_, 0, true});
  }

  const RemoteFileSystem& files_;
  std::string folder_;
  std::string temporary_;
  std::string staging_;
  SaveMode mode_;
  bool existed_ = false;
  std::optional<CommitLock> lock_;
  std::atomic<State> state_ = State::kStaged;
  std::vector<Entry> placed_;
};

}  // namespace

std::unique_ptr<StagedOutput> RemoteFileSystem::stage_output(const std::string& path, SaveMode mode,
                                                             Sync /*sync*/) const {
  return std::make_unique<RemoteOutput>(*this, path, mode);
}

}  // namespace iskra::detail
