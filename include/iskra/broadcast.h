// Broadcasts: large read-only values that each executor fetches once, where a captured or bound
// value would travel with every job. A Context makes them and owns their values.
//
// Any thread of the driver may read or release a broadcast. A task may only read it, and only on
// the thread that runs its function.
#pragma once

#include <iskra/codec.h>
#include <iskra/detail/record/views.h>

#include <cstdint>
#include <memory>

namespace iskra {

class Context;

namespace detail {

// Names a broadcast. It is unique among all Contexts of the driver's process.
enum class BroadcastId : std::int64_t {};

// A function that builds a broadcast's value from its encoding.
using BroadcastDecoder = std::shared_ptr<void> (*)(std::string_view);

// Returns the address of the executor's copy of the value in a task, and otherwise that of the
// driver's. `decode` builds the copy at its first use. Throws UsageError if the broadcast is gone.
const void* broadcast_value(BroadcastId id, BroadcastDecoder decode);

// Frees the executors' copies of the value, and with `destroy` also the driver's. Throws UsageError
// in a task.
void release_broadcast(BroadcastId id, bool destroy);

}  // namespace detail

// A handle to a read-only value that each executor fetches once, and that all its tasks share.
// Context::broadcast makes one. The handle is plain data, so a lambda can capture it by value.
template <class T>
class Broadcast {
 public:
  // Returns the value, in a task or on the driver. The first call in an executor waits while it is
  // fetched. The reference is valid until the task ends, or for as long as a function's static
  // keeps it, or on the driver until the broadcast or its Context is destroyed. Throws UsageError
  // if that has already happened.
  [[nodiscard]] const T& value() const {
    return detail::lasting(*static_cast<const T*>(detail::broadcast_value(id_, &decode)));
  }

  // Returns the value, exactly as value() does.
  const T& operator*() const { return value(); }

  // Gives access to the members of value().
  const T* operator->() const { return &value(); }

  // Frees the executors' copies. The broadcast stays usable: an executor fetches it again when a
  // task needs it. Throws UsageError in a task.
  void unpersist() const { detail::release_broadcast(id_, false); }

  // Frees every copy, the driver's too. Reading the value afterwards throws UsageError, which in a
  // task fails the job. This call throws UsageError in a task.
  void destroy() const { detail::release_broadcast(id_, true); }

 private:
  friend class Context;

  explicit constexpr Broadcast(detail::BroadcastId id) : id_(id) {}

  // Builds a T from its encoding. Its address is this type's BroadcastDecoder.
  static std::shared_ptr<void> decode(std::string_view bytes) {
    return std::make_shared<T>(detail::decoded<T>(bytes));
  }

  detail::BroadcastId id_;
};

}  // namespace iskra
