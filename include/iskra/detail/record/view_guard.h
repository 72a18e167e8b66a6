// Keeps the views that a user's function returns from outliving their text.
//
// An operator whose function can return views owns a ViewGuard, and makes it the thread's active
// one while the function runs. The guard then learns two things:
//
//   - Each text that the function splits and that is not in its input record. The pieces point
//     into the original, and those that are returned are moved to a copy. A local's text is copied
//     as it is split, since it will be gone. A text that may outlive the call is copied as its
//     pieces are returned, so they show the function's edits, and a large one is not copied whole.
//   - Each allocation that the function deletes. It is not freed until the result has been checked,
//     so that nothing else can get its address.
//
// A returned view that is not such a piece is refused if it points into one of those allocations or
// into the stack. So the guard needs no list of what does last: literals, broadcasts, statics and
// the rest pass without being known. While a function neither copies nor deletes, checking a view
// is one comparison.
//
// Only the thread that made a guard may use it. detail/record/views.h finds the views in a record.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace iskra::detail {

struct PlanNode;

inline bool lies_in(std::string_view part, std::string_view whole) {
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(part.data()) -
                             reinterpret_cast<std::uintptr_t>(whole.data());
  return offset <= whole.size() && part.size() <= whole.size() - offset;
}

// What a function that splits knows of the object that holds its text.
struct TextOwner {
  enum class Kind : std::uint8_t {
    kString,  // It is a std::string, so a guard sees its text deleted.
    kOther,   // It is a view, a pointer or another kind of string.
    kHidden,  // The program is compiled without the sized operator delete, so a guard sees nothing.
  };

  const void* object;  // It is null for a view or a pointer.
  Kind kind;
};

// The function that an allocation is to be freed with.
enum class Deallocator : std::uint8_t { kFree, kDelete, kDeleteArray };

class ViewGuard {
 public:
  // What becomes of a text that is split while the guard is active.
  enum class Mode : std::uint8_t {
    // The text is not copied. This suits a coroutine, whose locals outlast each element that it
    // yields.
    kIgnoresSplits,
    // The text is copied. If the call has already split another text at the same address, a piece
    // could belong to either, so the later pieces point straight into their copy.
    kOneRecord,
    // Like kOneRecord, but for a long loop, which must not pile up copies. After a few reuses of
    // addresses, a copy is dropped when another text is split at its address, and a returned piece
    // from such an address is refused.
    kWholePartition,
    // The function has returned a range of pieces, which now starts to read the copy.
    kReturned,
  };

  // Makes a guard the thread's active one, or none if it is null, until this object is destroyed.
  // The stack frame of the function that makes this object, and all deeper ones, must hold only
  // locals of the guarded call.
  class Active {
   public:
    explicit Active(std::nullptr_t /*none*/) : before_(std::exchange(active, nullptr)) {}
    explicit Active(ViewGuard* guard, const void* frame_start = __builtin_dwarf_cfa())
        : before_(std::exchange(active, guard)) {
      guard->stack_size_ =
          std::min(reinterpret_cast<std::uintptr_t>(frame_start) - guard->stack_start_,
                   guard->whole_stack_size_);
    }
    Active(const Active&) = delete;
    Active& operator=(const Active&) = delete;
    ~Active() { active = before_; }

   private:
    ViewGuard* before_;
  };

  // Has the active guard ignore splits while a function's input is computed inside its call.
  class ComputingInput {
   public:
    ComputingInput()
        : guard_(active), before_(guard_ != nullptr ? guard_->mode_ : Mode::kIgnoresSplits) {
      if (guard_ != nullptr) guard_->mode_ = Mode::kIgnoresSplits;
    }
    ComputingInput(const ComputingInput&) = delete;
    ComputingInput& operator=(const ComputingInput&) = delete;
    ~ComputingInput() {
      if (guard_ != nullptr) guard_->mode_ = before_;
    }

   private:
    ViewGuard* guard_;
    Mode before_;
  };

  // `node` is the operator that errors name, or null.
  ViewGuard(const PlanNode* node, Mode mode);
  ViewGuard(const ViewGuard&) = delete;
  ViewGuard& operator=(const ViewGuard&) = delete;
  ~ViewGuard();

  // ---- For the functions that split

  // The text that the pieces of `text` are to point into.
  static std::string_view text_to_split(std::string_view text, TextOwner owner) {
    ViewGuard* const guard = active;
    if (guard == nullptr || guard->is_in_input(text)) [[likely]]
      return text;
    return guard->note_split(text, owner);
  }

  // Names an object that outlives the task and does not change, such as a broadcast's value.
  // Splitting its strings needs no copy. `holds` says whether a text lies in one of them.
  using Holds = bool (*)(const void* object, std::string_view text);
  static void note_lasting(const void* object, Holds holds) {
    if (ViewGuard* const guard = active) guard->lasting_ = {object, holds};
  }

  // Where a range of pieces finds its text now.
  static std::string_view text_to_read(std::string_view text) {
    ViewGuard* const guard = active;
    if (guard == nullptr || guard->mode_ != Mode::kReturned) [[likely]]
      return text;
    guard->mode_ = Mode::kIgnoresSplits;  // An adaptor's function may split texts of its own.
    return guard->rescue(text);
  }

  // ---- For operators

  void set_mode(Mode mode) { mode_ = mode; }

  // Names the operator's function. `holds` says whether a text lies in a bound value that the
  // function cannot change. Splitting such a text needs no copy.
  void set_function(const void* function, Holds holds) { function_ = {function, holds}; }

  // Names the record that the next call gets. Splitting its strings needs no copy. `holds` says
  // whether a text lies in one of them, and is null if the record is a std::string.
  void set_input(const void* record) { input_ = record; }
  void set_input_type(Holds holds) { holds_ = holds; }
  [[nodiscard]] bool is_in_input(std::string_view text) const {
    if (input_ == nullptr) return false;
    return holds_ == nullptr ? lies_in(text, *static_cast<const std::string*>(input_))
                             : holds_(input_, text);
  }

  // Whether the call has split or deleted anything, or is being sampled. If so, the operator must
  // pass every view to `rescue` and then call `end_call`. If not, that is needed only for a view
  // that `is_on_stack`.
  [[nodiscard]] bool is_busy() const { return busy_; }
  [[nodiscard]] bool is_on_stack(const void* address) const { return stack().holds(address); }

  // The part of the stack that the guarded call may use. A loop keeps a copy in registers.
  struct Stack {
    [[nodiscard]] bool holds(const void* address) const {
      return reinterpret_cast<std::uintptr_t>(address) - start < size;
    }

    std::uintptr_t start;
    std::uintptr_t size;
  };
  [[nodiscard]] Stack stack() const { return {stack_start_, stack_size_}; }

  // Returns a view of the same text that stays valid until `release_copies`. Throws UsageError if
  // the text is gone. If this call reads an element of a lazy range, `outer` is the guard of the
  // call that returned the range.
  std::string_view rescue(std::string_view view, ViewGuard* outer = nullptr);
  // Rescues the pieces that it recognises among the bytes of an object whose fields are unknown.
  // It refuses nothing, since padding may hold a stale pointer. If the object `owns_memory`, a
  // pointer may be that of a string, so it moves only the pieces of a text that is gone.
  void rescue_hidden(std::span<char> object, bool owns_memory, ViewGuard* outer);
  // Throws UsageError if the object at this address is gone.
  void check_alive(const void* address);
  // Declares a text gone that the guard has not seen deleted.
  void mark_gone(std::string_view text);
  // Forgets what the call split, and frees what it deleted.
  void end_call();

  // A function may return a view of a static buffer that its next call overwrites. So the views of
  // the first call after `start_sample` are copied, and `check_sample` throws UsageError if their
  // text has changed since. The first calls of a task are all sampled, for a function that returns
  // such a view only now and then.
  void start_sample();
  void check_sample();

  // Whether so much is copied that the batch should end.
  [[nodiscard]] bool is_full() const { return kept_bytes_ >= kMostKeptBytes; }
  // Frees the copies of the calls that have ended.
  void release_copies();

  // ---- For the allocators

  // Takes over an allocation that is being freed, and frees it later. Returns false, leaving it to
  // the caller, if no guard is active. A size of 0 stands for the size that `note_array` recorded
  // for it.
  static bool hold(void* allocation, std::size_t size, Deallocator deallocator) noexcept {
    ViewGuard* const guard = active;
    if (guard == nullptr) [[likely]]
      return false;
    guard->note_deleted(allocation, size, deallocator);
    return true;
  }
  // Records the size of an allocation from operator new[], which operator delete[] may not be told.
  static void note_array(const void* allocation, std::size_t size);

 private:
  friend std::shared_ptr<const std::string> keep_temporary(std::string text);
  struct State;
  struct Lasting {
    [[nodiscard]] bool has(std::string_view text) const {
      return object != nullptr && holds(object, text);
    }

    const void* object = nullptr;
    Holds holds = nullptr;
  };

  static constexpr std::size_t kMostKeptBytes = std::size_t{256} << 10;
  static constinit thread_local ViewGuard* active;

  std::string_view note_split(std::string_view text, TextOwner owner);
  void note_deleted(void* allocation, std::size_t size, Deallocator deallocator) noexcept;
  void keep(std::shared_ptr<const void> text, std::size_t size);
  std::string_view keep_copy(std::string_view text);
  std::optional<std::string_view> rescue_piece(std::string_view piece);
  void sample(std::string_view view);
  static bool sees_deletions();
  State& state();
  [[noreturn]] void refuse(const char* problem) const;

  const PlanNode* node_;
  const void* input_ = nullptr;
  Holds holds_ = nullptr;
  Lasting lasting_;
  Lasting function_;
  std::uintptr_t stack_start_;
  std::uintptr_t whole_stack_size_;
  std::uintptr_t stack_size_ = 0;  // The size of the part that the guarded call may use.
  std::size_t kept_bytes_ = 0;
  Mode mode_;
  bool busy_ = false;
  std::unique_ptr<State> state_;  // Made when it is first needed.
};

// Takes over a temporary string that is being split, and returns shared ownership of it. A guard
// that is active for one record also keeps the string until the batch ends. Otherwise the thread
// keeps its latest 1,024 such strings, up to 4 MiB, so that a piece outlasts the expression that
// made it.
std::shared_ptr<const std::string> keep_temporary(std::string text);
// Frees the strings that this thread has kept for keep_temporary.
void release_temporaries();

}  // namespace iskra::detail
