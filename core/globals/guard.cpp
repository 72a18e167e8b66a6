// Keeps a snapshot of each of the program's globals, and compares them on request. The header says
// which changes count.
#include "core/globals/guard.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <iskra/globals.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "core/globals/marker.h"
#include "core/globals/snapshot.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kBytesCheckedAfterTask = std::size_t{1} << 20;
constexpr std::size_t kMostNamesShown = 8;

// Headers put these variables into the program's own objects, and the program's answer does not
// depend on them. "__*" covers the compiler's, such as the counters of --coverage. The patterns
// that start with "*::" cover those that the logging macros of glog and Abseil define where they
// are used.
constexpr std::array kLibraryNames{"__*",
                                   "std::*",
                                   "iskra::*",
                                   "absl::*",
                                   "boost::*",
                                   "Catch::*",
                                   "doctest::*",
                                   "Eigen::*",
                                   "fmt::*",
                                   "google::*",
                                   "simdjson::*",
                                   "spdlog::*",
                                   "testing::*",
                                   "*::absl_*",
                                   "*::occurrences_[0-9]*",
                                   "*::occurrences_mod_n_*",
                                   "*::vlocal__"};

// Whether the variable is an Abseil flag, which changes when it is first read because it finishes
// initialising itself then. Unlike a flag of gflags, it is named FLAGS_* outside any namespace.
bool is_abseil_flag(const std::string& name, const GlobalSymbol& symbol) {
  constexpr std::size_t kSmallestFlag = 64;
  return name.starts_with("FLAGS_") && symbol.bytes.size >= kSmallestFlag;
}

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::string refusal_of(const std::vector<std::string>& names) {
  const std::size_t shown = std::min(names.size(), kMostNamesShown);
  return fmt::format(
      "the global {} {}{} changed after the call of iskra::run. Executor processes do not share "
      "globals, so the answer could depend on the master. To give tasks a value, set it before "
      "iskra::run, or use a capture, iskra::bind or ctx.broadcast; to get one back, use an "
      "accumulator. If only the driver uses the variable, or each process may have its own value, "
      "write ISKRA_PER_PROCESS(variable); after its definition",
      names.size() == 1 ? "variable" : "variables",
      fmt::join(names.begin(), names.begin() + shown, ", "),
      shown == names.size() ? "" : fmt::format(" and {} more", names.size() - shown));
}

class Guard final : public SynchronizationObserver {
 public:
  void start(std::size_t most_bytes) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(has_started_, true)) return;
    ProgramGlobals found = find_program_globals();
    if (found.sections.empty()) return;
    sections_ = std::move(found.sections);
    for (GlobalSymbol& symbol : found.symbols) {
      // Skip Iskra's own variables. Each operation in a program adds a few, which would slow every
      // check.
      if (symbol.mangled_name.starts_with("_ZN5iskra")) continue;
      GlobalSnapshot snapshot(symbol.bytes, most_bytes);
      for (const auto& [start, size] : exempt_ranges_) snapshot.ignore({start, size});
      globals_.push_back({std::move(symbol), std::move(snapshot)});
    }
    iskra_observer = this;
  }

  void exempt(AddressRange bytes) {
    const std::lock_guard lock(mutex_);
    if (!exempt_ranges_.insert({bytes.start, bytes.size}).second) return;
    for (Global& global : globals_) global.snapshot.ignore(bytes);
  }

  void exempt(std::string pattern) {
    const std::lock_guard lock(mutex_);
    exempt_names_.push_back(std::move(pattern));
  }

  std::vector<std::string> changed_names(std::size_t most_bytes) {
    std::vector<std::string> names;
    const std::lock_guard lock(mutex_);
    // While a one-time initialiser runs, what it has half filled cannot be told from a forbidden
    // change. Its thread belongs to the driver or to a task, so another check will follow.
    if (!initialisers_.empty()) return names;
    for (Global& global : globals_) {
      if (global.is_exempt || !global.snapshot.has_changed(most_bytes)) continue;
      if (global.symbol.is_function_static() && tasks_in_progress > 0) {
        global.snapshot.retake();
        ++changes_of_statics;
        continue;
      }
      std::string name = global.symbol.name();
      global.is_exempt = is_exempt(name, global.symbol);
      if (!global.is_exempt) names.push_back(std::move(name));
    }
    std::ranges::sort(names);
    return names;
  }

  std::atomic<int> tasks_in_progress{0};
  std::atomic<std::uint64_t> changes_of_statics{0};

 private:
  struct Global {
    GlobalSymbol symbol;
    GlobalSnapshot snapshot;
    // Whether its name exempts it. The name is demangled and matched only once the variable has
    // changed.
    bool is_exempt = false;
  };

  // A one-time initialiser that is running. Its changes to globals that were unchanged before it
  // are accepted when it ends.
  struct Initialiser {
    std::thread::id thread;
    std::vector<Global*> unchanged_before;
  };

  [[nodiscard]] bool is_exempt(const std::string& name, const GlobalSymbol& symbol) const {
    const auto fits = [&](const std::string& pattern) { return matches(pattern, name); };
    return std::ranges::any_of(kLibraryNames, fits) || std::ranges::any_of(exempt_names_, fits) ||
           is_abseil_flag(name, symbol);
  }

  [[nodiscard]] bool covers(const void* address) const override {
    return std::ranges::any_of(sections_, [&](const AddressRange& section) {
      return section.contains(reinterpret_cast<std::uintptr_t>(address));
    });
  }

  void note_lock(const void* address, std::size_t size) override {
    const auto start = reinterpret_cast<std::uintptr_t>(address);
    std::atomic<std::uintptr_t>& recent = recent_locks_[start / sizeof(int) % recent_locks_.size()];
    if (recent == start) return;
    exempt(AddressRange{start, size});
    recent = start;
  }

  void begin_initialiser() override {
    const std::lock_guard lock(mutex_);
    Initialiser initialiser{std::this_thread::get_id()};
    for (Global& global : globals_) {
      if (!global.snapshot.has_changed()) initialiser.unchanged_before.push_back(&global);
    }
    initialisers_.push_back(std::move(initialiser));
  }

  void end_initialiser() override {
    ++changes_of_statics;
    const std::lock_guard lock(mutex_);
    const auto innermost = std::ranges::find(initialisers_.rbegin(), initialisers_.rend(),
                                             std::this_thread::get_id(), &Initialiser::thread);
    // The initialiser began before the guard started.
    if (innermost == initialisers_.rend()) return;
    for (Global* global : innermost->unchanged_before) global->snapshot.retake();
    initialisers_.erase(std::next(innermost).base());
  }

  std::vector<AddressRange> sections_;  // Never changes once iskra_observer is set.
  // Locks that are exempt already, by a hash of their address, so that using one again is quick.
  std::array<std::atomic<std::uintptr_t>, 4093> recent_locks_{};

  // The mutex is recursive because code under it may initialise a static, which calls this guard
  // again.
  std::recursive_mutex mutex_;
  bool has_started_ = false;
  std::vector<Global> globals_;
  std::set<std::pair<std::uintptr_t, std::size_t>> exempt_ranges_;  // Starts and sizes.
  std::vector<std::string> exempt_names_;
  std::vector<Initialiser> initialisers_;
};

// The guard is made on first use, because static initialisers need it. It is never destroyed,
// because a task may outlive main.
Guard& guard() {
  static auto* const instance = new Guard;
  return *instance;
}

std::optional<std::string> check(std::size_t most_bytes) {
  const std::vector<std::string> names = guard().changed_names(most_bytes);
  return names.empty() ? std::nullopt : std::optional(refusal_of(names));
}

}  // namespace

void exempt_bytes(const volatile void* start, std::size_t size) {
  guard().exempt(AddressRange{reinterpret_cast<std::uintptr_t>(start), size});
}

void exempt_names(const char* pattern) { guard().exempt(std::string(pattern)); }

void watch_globals(bool in_executor) {
  guard().start(in_executor ? kBytesCheckedAfterTask : SIZE_MAX);
}

std::optional<std::string> check_globals() { return check(SIZE_MAX); }
std::optional<std::string> check_globals_after_task() { return check(kBytesCheckedAfterTask); }

std::uint64_t changes_of_statics() { return guard().changes_of_statics; }

TaskInProgress::TaskInProgress() { ++guard().tasks_in_progress; }
TaskInProgress::~TaskInProgress() { --guard().tasks_in_progress; }

}  // namespace iskra::detail
