// What a ViewGuard records while a user's function runs. The header explains the design, and
// new_and_delete.cpp has the operators through which it sees deletions.
#include <fmt/core.h>
#include <iskra/detail/record/view_guard.h>
#include <iskra/error.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <new>
#include <vector>

#include "core/plan/plan.h"
#include "core/record/quarantine.h"

namespace iskra::detail {
namespace {

constexpr const char* kDangles =
    "returned a view of something that no longer exists, such as a local string, a temporary like "
    "the result of substr, or a record that its loop has left. Return std::string, or a container "
    "that owns its elements";
constexpr const char* kOverwritten =
    "returned a view of a buffer that its next call overwrites. Return std::string";

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

struct Stack {
  std::uintptr_t start;
  std::size_t size;
};

Stack this_threads_stack() {
  thread_local const Stack kStack = [] {
    pthread_attr_t attributes;
    void* start = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &start, &size);
      pthread_attr_destroy(&attributes);
    }
    return Stack{address_of(start), size};
  }();
  return kStack;
}

// A text above this size is not copied whole as it is split, unless it belongs to a local. Only its
// head is, which tells it from another text at the same address.
constexpr std::size_t kLargeTextBytes = 4096;
constexpr std::size_t kHeadBytes = 256;

// The texts that one call has split, by their addresses. No two overlap.
class SplitTexts {
 public:
  struct Text {
    [[nodiscard]] bool has_whole_copy() const { return copy && copied == size; }

    std::size_t size;
    std::shared_ptr<char[]> copy;  // Null if several texts have been at these addresses.
    std::size_t copied = 0;        // The size of the copy, which may be that of the head alone.
    bool is_live = false;          // The original can still be read, and counts before the copy.
    bool is_kept = false;          // The guard keeps the copy, as a piece of it was returned.
  };
  using Entry = std::pair<const std::uintptr_t, Text>;

  // The entry that holds all of `view`, or null.
  Entry* find(std::string_view view) {
    const std::uintptr_t start = address_of(view.data());
    const auto after = texts_.upper_bound(start);
    if (after == texts_.begin()) return nullptr;
    Entry& entry = *std::prev(after);
    return start <= end_of(entry) && view.size() <= end_of(entry) - start ? &entry : nullptr;
  }

  static const char* original(const Entry& entry) {
    return reinterpret_cast<const char*>(entry.first);  // NOLINT(performance-no-int-to-ptr)
  }

  static std::string_view in_copy(const Entry& entry, std::string_view view) {
    return {entry.second.copy.get() + (address_of(view.data()) - entry.first), view.size()};
  }

  // Whether `text` matches all the copies that were taken earlier of texts at its addresses.
  [[nodiscard]] bool agrees_with(std::string_view text) {
    const std::uintptr_t start = address_of(text.data());
    return std::ranges::all_of(overlapping(text), [&](const Entry& entry) {
      if (!entry.second.copy) return false;
      const std::uintptr_t from = std::max(start, entry.first);
      const std::uintptr_t to = std::min(start + text.size(), entry.first + entry.second.copied);
      if (from >= to) return true;
      const std::string_view shared = text.substr(from - start, to - from);
      return in_copy(entry, shared) == shared;
    });
  }

  // Makes one entry of `text` and those that overlap it. It has a copy only if they all agree.
  void add(std::string_view text, bool agrees, bool is_live = false) {
    const Range others = overlapping(text);
    std::uintptr_t start = address_of(text.data());
    std::uintptr_t end = start + text.size();
    bool is_head_only = is_live && text.size() > kLargeTextBytes;
    for (const Entry& entry : others) {
      start = std::min(start, entry.first);
      end = std::max(end, end_of(entry));
      is_head_only |= entry.second.is_live && !entry.second.has_whole_copy();
    }
    Text merged{end - start, nullptr};
    if (agrees) {
      merged.is_live = is_live || is_head_only;
      merged.copied = is_head_only ? kHeadBytes : merged.size;
      merged.copy = std::make_shared_for_overwrite<char[]>(merged.copied);
      const std::size_t offset = address_of(text.data()) - start;
      if (is_head_only) {
        std::memcpy(merged.copy.get(), text.data() - offset, kHeadBytes);
      } else {
        for (const auto& [address, other] : others)
          std::memcpy(&merged.copy[address - start], other.copy.get(), other.copied);
        text.copy(&merged.copy[offset], text.size());
      }
    }
    texts_.emplace_hint(texts_.erase(others.begin(), others.end()), start, std::move(merged));
  }

  // Another text now lies at these addresses, so the earlier pieces can only move to the copies.
  void note_overwritten(std::string_view text) {
    for (Entry& entry : overlapping(text)) stop_reading(entry.second);
  }

  // The allocation is being deleted, so this is the last chance to copy a large text in it.
  void note_deleted(std::string_view allocation) {
    for (Entry& entry : overlapping(allocation)) {
      Text& text = entry.second;
      if (text.is_live && !text.has_whole_copy() &&
          std::memcmp(text.copy.get(), original(entry), text.copied) == 0) {
        text.copy = std::make_shared_for_overwrite<char[]>(text.size);
        std::memcpy(text.copy.get(), original(entry), text.size);
        text.copied = text.size;
      }
      stop_reading(text);
    }
  }

  static void stop_reading(Text& text) {
    text.is_live = false;
    if (!text.has_whole_copy()) text.copy = nullptr;
  }

  void clear() { texts_.clear(); }

 private:
  using Texts = std::map<std::uintptr_t, Text>;
  using Range = std::ranges::subrange<Texts::iterator>;

  static std::uintptr_t end_of(const Entry& entry) { return entry.first + entry.second.size; }

  Range overlapping(std::string_view text) {
    const std::uintptr_t start = address_of(text.data());
    auto first = texts_.upper_bound(start);
    if (first != texts_.begin() && end_of(*std::prev(first)) > start) --first;
    return {first, texts_.lower_bound(start + text.size())};
  }

  Texts texts_;
};

// A stand-in is a copy into which pieces point from the start, because another text was split at
// the same address earlier in the call. They are listed by the address of the original.
using StandIns = std::map<std::uintptr_t, std::vector<std::shared_ptr<const void>>>;

// A text that outlives the call may belong to an object that has stored pieces of a stand-in, such
// as a static table that edits its text between two splits. So the process keeps those stand-ins
// until a later call makes new ones for the same address. A reused buffer thus holds one call's
// copies.
void keep_for_process(StandIns& stand_ins) {
  struct Kept {
    std::mutex mutex;
    StandIns copies;
  };
  static auto* const kept = new Kept;  // It is never destroyed, because a task may outlive main.
  const std::lock_guard lock(kept->mutex);
  for (auto& [address, copies] : stand_ins) kept->copies[address].swap(copies);
}

class Temporaries {
 public:
  void add(std::shared_ptr<const std::string> text) {
    constexpr std::size_t kMost = 1024;
    constexpr std::size_t kMostBytes = std::size_t{4} << 20;
    for (; texts_.size() >= kMost || bytes_ > kMostBytes; texts_.pop_front())
      bytes_ -= texts_.front()->size();
    bytes_ += text->size();
    texts_.push_back(std::move(text));
  }

  void clear() {
    texts_.clear();
    bytes_ = 0;
  }

 private:
  std::deque<std::shared_ptr<const std::string>> texts_;
  std::size_t bytes_ = 0;
};
thread_local Temporaries temporaries;

}  // namespace

struct ViewGuard::State {
  // What the present call has split, declared gone and deleted.
  SplitTexts splits;
  SplitTexts gone;
  Quarantine deleted;
  StandIns stand_ins;  // Only those whose originals are neither on the stack nor deleted.
  std::size_t stand_in_count = 0;

  // A ring of the call's latest allocations from operator new[].
  std::array<std::string_view, 16> arrays;
  std::size_t array_count = 0;

  // The copies that the present batch's views point into. The present call's start at `this_call`.
  std::vector<std::shared_ptr<const void>> kept;
  std::size_t this_call = 0;

  bool is_sampling = false;
  std::size_t more_sampled_calls = 1024;
  bool has_sample_changed = false;
  std::vector<std::pair<std::string_view, std::string>> sample;
};

constinit thread_local ViewGuard* ViewGuard::active = nullptr;

ViewGuard::ViewGuard(const PlanNode* node, Mode mode)
    : node_(node),
      stack_start_(this_threads_stack().start),
      whole_stack_size_(this_threads_stack().size),
      mode_(mode) {}

// A call is still open if it threw, or if its result was not read to the end.
ViewGuard::~ViewGuard() {
  if (state_ && !state_->stand_ins.empty()) {
    const Active inactive(nullptr);
    keep_for_process(state_->stand_ins);
  }
}

ViewGuard::State& ViewGuard::state() {
  if (!state_) state_ = std::make_unique<State>();
  return *state_;
}

void ViewGuard::refuse(const char* problem) const {
  const std::string subject =
      node_ == nullptr ? "a function"
                       : fmt::format("the function of {} at {}", node_->definition->operation,
                                     node_->definition->site);
  throw UsageError(fmt::format("{} {}", subject, problem));
}

void ViewGuard::keep(std::shared_ptr<const void> text, std::size_t size) {
  constexpr std::size_t kOverhead = 64;
  state().kept.push_back(std::move(text));
  kept_bytes_ += size + kOverhead;
  busy_ = true;
}

std::string_view ViewGuard::keep_copy(std::string_view text) {
  const auto copy = std::make_shared_for_overwrite<char[]>(text.size());
  text.copy(copy.get(), text.size());
  keep(copy, text.size());
  return {copy.get(), text.size()};
}

// Whether deletions reach the guard. They do not in a program that defines the sized operator
// delete itself.
bool ViewGuard::sees_deletions() {
  static const bool kSees = [] {
    ViewGuard probe(nullptr, Mode::kIgnoresSplits);
    const Active probing(&probe);
    void (*volatile const sized_delete)(void*, std::size_t) noexcept = &::operator delete;
    sized_delete(::operator new(1), 1);
    return probe.is_busy();
  }();
  return kSees;
}

std::string_view ViewGuard::note_split(std::string_view text, TextOwner owner) {
  constexpr std::size_t kMostStandInsOfPartition = 16;
  if (text.empty() || mode_ == Mode::kIgnoresSplits || mode_ == Mode::kReturned) return text;
  if (lasting_.has(text) || function_.has(text)) return text;
  const Active inactive(nullptr);
  State& now = state();
  busy_ = true;
  const bool is_local = is_on_stack(text.data()) || is_on_stack(owner.object);
  if (now.splits.agrees_with(text)) {
    if (now.splits.find(text) != nullptr) return text;
    // The original may be read later only if it cannot end unseen. A function of a partition may
    // split a record that its loop then leaves, and a view's text may be freed with `free`. A large
    // text is taken to last even so, since copying it for each record would be too slow.
    const bool is_watched = owner.kind == TextOwner::Kind::kString && mode_ == Mode::kOneRecord;
    const bool is_live = !is_local && owner.kind != TextOwner::Kind::kHidden &&
                         (is_watched || text.size() > kLargeTextBytes) && sees_deletions();
    now.splits.add(text, true, is_live);
    return text;
  }
  if (mode_ == Mode::kWholePartition &&
      (is_local || ++now.stand_in_count > kMostStandInsOfPartition)) {
    now.splits.add(text, false);
    return text;
  }
  now.splits.note_overwritten(text);
  const std::string_view copy = keep_copy(text);
  if (!is_on_stack(text.data())) now.stand_ins[address_of(text.data())].push_back(now.kept.back());
  return copy;
}

void ViewGuard::note_array(const void* allocation, std::size_t size) {
  ViewGuard* const guard = active;
  if (guard == nullptr) return;
  const Active inactive(nullptr);
  State& now = guard->state();
  guard->busy_ = true;
  for (std::string_view& array : now.arrays) {
    if (array.data() == allocation) array = {};
  }
  now.arrays.at(now.array_count++ % now.arrays.size()) = {static_cast<const char*>(allocation),
                                                          size};
}

void ViewGuard::note_deleted(void* allocation, std::size_t size, Deallocator deallocator) noexcept {
  if (allocation == nullptr) return;
  const Active inactive(nullptr);
  State& now = state();
  if (size == 0) {
    size = 1;
    for (std::string_view& array : now.arrays) {
      if (array.data() == allocation) size = std::max(size, std::exchange(array, {}).size());
    }
  }
  const std::string_view bytes(static_cast<const char*>(allocation), size);
  for (const auto& [view, text] : now.sample) now.has_sample_changed |= lies_in(view, bytes);
  now.splits.note_deleted(bytes);
  if (!now.stand_ins.empty()) {
    now.stand_ins.erase(now.stand_ins.lower_bound(address_of(allocation)),
                        now.stand_ins.lower_bound(address_of(allocation) + size));
  }
  now.deleted.add(allocation, size, deallocator);
  busy_ = true;
}

void ViewGuard::mark_gone(std::string_view text) {
  const Active inactive(nullptr);
  if (!text.empty()) state().gone.add(text, false);
  busy_ = true;
}

void ViewGuard::check_alive(const void* address) {
  // An optimiser may put a null pointer in the place of a returned local's address.
  if (address == nullptr || is_on_stack(address)) refuse(kDangles);
  if (!busy_) return;
  if (state_->deleted.contains(address) ||
      state_->gone.find({static_cast<const char*>(address), 1}) != nullptr) {
    refuse(kDangles);
  }
}

// The piece must lie in a text that the call has split. Returns nothing if that text is lost.
std::optional<std::string_view> ViewGuard::rescue_piece(std::string_view piece) {
  SplitTexts::Entry& entry = *state_->splits.find(piece);
  SplitTexts::Text& text = entry.second;
  const char* const original = SplitTexts::original(entry);
  // Clearing a string overwrites its first byte, which is no edit that a piece should show.
  if (text.is_live && *original == '\0' && text.copy[0] != '\0') SplitTexts::stop_reading(text);
  if (!text.copy) return std::nullopt;
  if (!text.has_whole_copy()) return keep_copy(piece);
  if (!std::exchange(text.is_kept, true)) {
    if (text.is_live) std::memcpy(text.copy.get(), original, text.size);
    keep(text.copy, text.size);
  }
  return SplitTexts::in_copy(entry, piece);
}

std::string_view ViewGuard::rescue(std::string_view view, ViewGuard* outer) {
  if (view.empty() || is_in_input(view)) return view;
  const Active inactive(nullptr);
  if (busy_ && state_->splits.find(view) != nullptr) {
    const std::optional<std::string_view> rescued = rescue_piece(view);
    if (!rescued) refuse(kDangles);
    return *rescued;
  }
  if (outer != nullptr) view = outer->rescue(view);
  check_alive(view.data());
  if (busy_ && state_->is_sampling) sample(view);
  return view;
}

void ViewGuard::rescue_hidden(std::span<char> object, bool owns_memory, ViewGuard* outer) {
  if (outer != nullptr) outer->rescue_hidden(object, owns_memory, nullptr);
  if (!busy_) return;
  const Active inactive(nullptr);
  constexpr std::size_t kViewBytes = sizeof(std::string_view);
  std::string_view view;
  for (std::size_t at = 0; at + kViewBytes <= object.size(); at += alignof(std::string_view)) {
    std::memcpy(static_cast<void*>(&view), &object[at], kViewBytes);
    if (view.empty() || state_->splits.find(view) == nullptr) continue;
    if (owns_memory && !is_on_stack(view.data()) && !state_->deleted.contains(view.data()))
      continue;
    if (const std::optional<std::string_view> rescued = rescue_piece(view))
      std::memcpy(&object[at], &*rescued, kViewBytes);
  }
}

void ViewGuard::sample(std::string_view view) {
  constexpr std::size_t kMostSampled = 16;
  for (const auto& [known, text] : state_->sample) {
    if (known.data() != view.data()) continue;
    // By the end of the batch, the buffer may hold its first text again.
    state_->has_sample_changed = state_->has_sample_changed || known != text;
    return;
  }
  const std::string_view head = view.substr(0, kHeadBytes);
  if (state_->sample.size() < kMostSampled) state_->sample.emplace_back(head, head);
}

void ViewGuard::end_call() {
  if (!busy_) return;
  const Active inactive(nullptr);
  State& now = *state_;
  if (!now.stand_ins.empty()) {
    keep_for_process(now.stand_ins);
    now.stand_ins.clear();
  }
  now.splits.clear();
  now.gone.clear();
  if (std::exchange(now.array_count, 0) != 0) now.arrays = {};
  now.deleted.free_all();
  now.this_call = now.kept.size();
  now.is_sampling = now.is_sampling && now.more_sampled_calls > 0;
  if (now.is_sampling) --now.more_sampled_calls;
  busy_ = now.is_sampling;
}

void ViewGuard::start_sample() {
  state().is_sampling = true;
  busy_ = true;
}

void ViewGuard::check_sample() {
  if (!state_) return;
  const Active inactive(nullptr);
  for (const auto& [view, text] : state_->sample) {
    if (state_->has_sample_changed || view != text) refuse(kOverwritten);
  }
  state_->sample.clear();
}

void ViewGuard::release_copies() {
  if (!state_) return;
  const auto first = state_->kept.begin();
  state_->kept.erase(first,
                     first + static_cast<std::ptrdiff_t>(std::exchange(state_->this_call, 0)));
  // The copies that stay are not counted, or one large text would make every batch small.
  kept_bytes_ = 0;
}

std::shared_ptr<const std::string> keep_temporary(std::string text) {
  auto kept = std::make_shared<const std::string>(std::move(text));
  ViewGuard* const guard = ViewGuard::active;
  if (guard != nullptr && guard->mode_ == ViewGuard::Mode::kOneRecord) {
    const ViewGuard::Active inactive(nullptr);
    guard->keep(kept, kept->size());
  } else {
    temporaries.add(kept);
    if (guard != nullptr) guard->note_split(*kept, {nullptr, TextOwner::Kind::kHidden});
  }
  return kept;
}

void release_temporaries() { temporaries.clear(); }

}  // namespace iskra::detail
