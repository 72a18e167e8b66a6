// Generator, with which a function returns many records without storing them all. It works on the
// driver and in tasks. One thread at a time may use a Generator, and its coroutine runs on that
// thread.
#pragma once

#include <coroutine>
#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>

namespace iskra {

// A single-pass range that a coroutine fills with co_yield, one element at a time:
//
//   rdd.flat_map([](int n) -> iskra::Generator<int> {
//     for (int i = 0; i < n; ++i) co_yield i;
//   });
//
// The coroutine runs only as the range is read, so whatever it refers to must live until then. An
// exception that it throws comes out of begin() or of the iterator's ++.
template <class T>
class Generator {
 public:
  // The hooks through which the compiler drives the coroutine. Programs do not call them.
  struct promise_type {  // NOLINT(readability-identifier-naming)
    // Without a constructor this would be an aggregate, which the compiler would fill from the
    // coroutine's argument. That argument would then come out as the first element.
    promise_type() = default;

    Generator get_return_object() { return Generator(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(T value) {
      current.emplace(std::move(value));
      return {};
    }
    void return_void() noexcept {}
    void unhandled_exception() { throw; }

    // The element that was yielded last. It is empty until the first co_yield.
    std::optional<T> current;
  };

  // The handle through which the coroutine is resumed and destroyed.
  using Handle = std::coroutine_handle<promise_type>;

  // An input iterator over the elements. All iterators of one Generator share its position.
  struct Iterator {
    using value_type = T;                    // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    // Returns the current element, which may be moved from. It lives until the iterator advances.
    T& operator*() const { return *handle.promise().current; }

    // Runs the coroutine to its next co_yield or its end, and throws whatever it throws.
    Iterator& operator++() {
      handle.resume();
      return *this;
    }

    // Advances as the prefix form does, and returns nothing, because the old element is gone.
    void operator++(int) { ++*this; }

    // Returns whether the coroutine has ended.
    bool operator==(std::default_sentinel_t /*end*/) const { return handle.done(); }

    Handle handle;
  };

  // Takes over the coroutine of `other`, which must not be read afterwards.
  Generator(Generator&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}

  // Takes over the coroutine of `other`, and leaves its own for `other` to destroy.
  Generator& operator=(Generator&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  // Destroys the coroutine and its local variables, even if it has not reached its end.
  ~Generator() {
    if (handle_) handle_.destroy();
  }

  // Runs the coroutine to its first co_yield, and returns an iterator there. A later call returns
  // an iterator at the current element, and does not start again.
  Iterator begin() {
    if (!handle_.done() && !handle_.promise().current) handle_.resume();
    return {handle_};
  }

  // Returns the sentinel that an iterator equals once the coroutine has ended.
  std::default_sentinel_t end() { return {}; }

 private:
  explicit Generator(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace iskra
