// What the tasks of one executor share: broadcast values, and per_executor objects. Each is made
// by the first task that needs it, while the others wait. Any thread may call it.
#pragma once

#include <iskra/broadcast.h>
#include <iskra/detail/engine/task.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <typeindex>

namespace iskra::detail {

class SharedObjects {
 public:
  using Make = std::function<std::shared_ptr<void>()>;

  // `ask` requests a broadcast's bytes from the driver, which answers through `deliver`.
  explicit SharedObjects(std::function<void(BroadcastId)> ask) : ask_(std::move(ask)) {}

  std::shared_ptr<void> broadcast(BroadcastId id, BroadcastDecoder decode, const Task& task);
  void deliver(BroadcastId id, std::string bytes);
  void drop(BroadcastId id);

  std::shared_ptr<void> object(std::type_index maker, std::string_view key, const Make& make,
                               const Task& task);

 private:
  struct Slot {
    bool making = false;
    std::shared_ptr<void> value;
    std::optional<std::string> bytes;
  };
  using Lock = std::unique_lock<std::mutex>;

  std::shared_ptr<void> get_or_make(Lock& lock, Slot& slot, const Make& make, const Task& task);
  void await(Lock& lock, const Task& task, const std::function<bool()>& done);

  std::function<void(BroadcastId)> ask_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<BroadcastId, Slot> broadcasts_;
  std::map<std::pair<std::type_index, std::string>, Slot> objects_;
};

}  // namespace iskra::detail
