#pragma once

#include <iskra/codec.h>
#include <iskra/detail/record/views.h>

#include <cstdint>
#include <memory>

namespace iskra {

class Context;

namespace detail {

enum class BroadcastId : std::int64_t {};
using BroadcastDecoder = std::shared_ptr<void> (*)(std::string_view);

const void* broadcast_value(BroadcastId id, BroadcastDecoder decode);
void release_broadcast(BroadcastId id, bool destroy);

}  // namespace detail

// A handle to a read-only value that each executor fetches once. The handle is plain data, so a
// lambda can capture it by value.
template <class T>
class Broadcast {
 public:
  [[nodiscard]] const T& value() const {
    return detail::lasting(*static_cast<const T*>(detail::broadcast_value(id_, &decode)));
  }
  const T& operator*() const { return value(); }
  const T* operator->() const { return &value(); }

  // Frees the executors' copies; they fetch it again if they need it.
  void unpersist() const { detail::release_broadcast(id_, false); }
  // Frees every copy. Using the value afterwards is an error.
  void destroy() const { detail::release_broadcast(id_, true); }

 private:
  friend class Context;

  explicit constexpr Broadcast(detail::BroadcastId id) : id_(id) {}

  static std::shared_ptr<void> decode(std::string_view bytes) {
    return std::make_shared<T>(detail::decoded<T>(bytes));
  }

  detail::BroadcastId id_;
};

}  // namespace iskra
