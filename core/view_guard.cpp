#include <fmt/core.h>
#include <iskra/detail/view_guard.h>
#include <iskra/error.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "core/held_blocks.h"
#include "core/plan.h"

// Standard strings and containers free their memory through this operator, and its standard form
// only calls the one without a size. So replacing it shows a guard what a function deletes, and
// leaves any allocator that the program links in charge. It is weak, so a program's own wins.
// Through it, every program that links this library gets this file, which must need no protobuf.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsized-deallocation"
#endif
[[gnu::weak]] void operator delete(void* block, std::size_t size) noexcept {
  if (!iskra::detail::ViewGuard::hold(block, size, false)) ::operator delete(block);
}
#pragma GCC diagnostic pop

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

// The texts that one call has split, by their addresses. No two overlap.
class SplitTexts {
 public:
  struct Text {
    std::size_t size;
    std::shared_ptr<char[]> copy;  // Null if several texts have been at these addresses.
    bool is_kept = false;          // By the guard, because a piece of it was returned.
  };
  using Entry = std::pair<const std::uintptr_t, Text>;

  // The entry that holds all of `view`, or null.
  Entry* find(std::string_view view) {
    const auto after = texts_.upper_bound(address_of(view.data()));
    if (after == texts_.begin()) return nullptr;
    Entry& entry = *std::prev(after);
    return address_of(view.data()) + view.size() <= end_of(entry) ? &entry : nullptr;
  }

  static std::string_view in_copy(const Entry& entry, std::string_view view) {
    return {entry.second.copy.get() + (address_of(view.data()) - entry.first), view.size()};
  }

  // Whether everything that is known of the addresses of `text` is that they hold it.
  [[nodiscard]] bool agrees_with(std::string_view text) {
    const std::uintptr_t start = address_of(text.data());
    const auto [first, last] = overlapping(text);
    return std::all_of(first, last, [&](const Entry& entry) {
      const std::uintptr_t from = std::max(start, entry.first);
      const std::string_view shared =
          text.substr(from - start, std::min(start + text.size(), end_of(entry)) - from);
      return entry.second.copy && in_copy(entry, shared) == shared;
    });
  }

  // Makes one entry of `text` and those that overlap it. It has a copy only if they all agree.
  void add(std::string_view text, bool agrees) {
    const auto [first, last] = overlapping(text);
    std::uintptr_t start = address_of(text.data());
    std::uintptr_t end = start + text.size();
    if (first != last) {
      start = std::min(start, first->first);
      end = std::max(end, end_of(*std::prev(last)));
    }
    Text merged{end - start, nullptr};
    if (agrees) {
      merged.copy = std::make_shared_for_overwrite<char[]>(merged.size);
      std::for_each(first, last, [&](const Entry& entry) {
        std::memcpy(&merged.copy[entry.first - start], entry.second.copy.get(), entry.second.size);
      });
      text.copy(&merged.copy[address_of(text.data()) - start], text.size());
    }
    texts_.emplace_hint(texts_.erase(first, last), start, std::move(merged));
  }

  void clear() { texts_.clear(); }

 private:
  using Texts = std::map<std::uintptr_t, Text>;

  static std::uintptr_t end_of(const Entry& entry) { return entry.first + entry.second.size; }

  std::pair<Texts::iterator, Texts::iterator> overlapping(std::string_view text) {
    const std::uintptr_t start = address_of(text.data());
    auto first = texts_.upper_bound(start);
    if (first != texts_.begin() && end_of(*std::prev(first)) > start) --first;
    return {first, texts_.lower_bound(start + text.size())};
  }

  Texts texts_;
};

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
  // Of the present call.
  SplitTexts splits;
  SplitTexts gone;
  HeldBlocks deleted;

  // Of the present batch. The present call's copies are those from `this_call` on.
  std::vector<std::shared_ptr<const void>> kept;
  std::size_t this_call = 0;

  bool is_sampling = false;
  bool has_sample_changed = false;
  std::vector<std::pair<std::string_view, std::string>> sample;
};

constinit thread_local ViewGuard* ViewGuard::active = nullptr;

ViewGuard::ViewGuard(const PlanNode* node, Mode mode)
    : node_(node),
      stack_start_(this_threads_stack().start),
      whole_stack_size_(this_threads_stack().size),
      mode_(mode) {}

ViewGuard::~ViewGuard() = default;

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

std::string_view ViewGuard::note_split(std::string_view text) {
  if (text.empty() || mode_ == Mode::kIgnoresSplits || mode_ == Mode::kReturned) return text;
  const Active inactive(nullptr);
  SplitTexts& splits = state().splits;
  busy_ = true;
  const bool agrees = splits.agrees_with(text);
  if (!agrees && mode_ == Mode::kOneRecord) {
    auto copy = std::make_shared<const std::string>(text);
    text = *copy;
    keep(std::move(copy), text.size());
  } else if (!agrees || splits.find(text) == nullptr) {
    splits.add(text, agrees);
  }
  return text;
}

void ViewGuard::note_deleted(void* block, std::size_t size, bool from_malloc) noexcept {
  if (block == nullptr) return;
  const Active inactive(nullptr);
  State& now = state();
  for (const auto& [view, text] : now.sample)
    now.has_sample_changed |= lies_in(view, {static_cast<const char*>(block), size});
  now.deleted.add(block, size, from_malloc);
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

std::string_view ViewGuard::rescue(std::string_view view, ViewGuard* outer) {
  constexpr std::size_t kMostSampled = 4;
  if (view.empty() || is_in_input(view)) return view;
  const Active inactive(nullptr);
  if (SplitTexts::Entry* const entry = busy_ ? state_->splits.find(view) : nullptr) {
    SplitTexts::Text& text = entry->second;
    if (!text.copy) refuse(kDangles);
    if (!std::exchange(text.is_kept, true)) keep(text.copy, text.size);
    return SplitTexts::in_copy(*entry, view);
  }
  if (outer != nullptr) view = outer->rescue(view);
  check_alive(view.data());
  if (busy_ && state_->is_sampling && state_->sample.size() < kMostSampled) {
    constexpr std::size_t kMostSampledBytes = 256;
    const std::string_view start = view.substr(0, kMostSampledBytes);
    state_->sample.emplace_back(start, start);
  }
  return view;
}

void ViewGuard::end_call() {
  if (!busy_) return;
  const Active inactive(nullptr);
  State& now = *state_;
  now.splits.clear();
  now.gone.clear();
  now.deleted.free_all();
  now.this_call = now.kept.size();
  now.is_sampling = false;
  busy_ = false;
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
  kept_bytes_ = 0;  // What stays does not count, or a large text would make every batch small.
}

std::shared_ptr<const std::string> keep_temporary(std::string text) {
  auto kept = std::make_shared<const std::string>(std::move(text));
  ViewGuard* const guard = ViewGuard::active;
  if (guard != nullptr && guard->mode_ == ViewGuard::Mode::kOneRecord) {
    const ViewGuard::Active inactive(nullptr);
    guard->keep(kept, kept->size());
  } else {
    temporaries.add(kept);
    if (guard != nullptr) guard->note_split(*kept);
  }
  return kept;
}

void release_temporaries() { temporaries.clear(); }

}  // namespace iskra::detail
