#include "executor/shared_objects.h"

#include "engine/running_task.h"

namespace iskra::detail {

void SharedObjects::await(Lock& lock, const Task& task, const std::function<bool()>& done) {
  constexpr std::chrono::milliseconds kCancellationCheck{100};
  while (!changed_.wait_for(lock, kCancellationCheck, done)) task.check_cancelled();
}

std::shared_ptr<void> SharedObjects::get_or_make(Lock& lock, Slot& slot, const Make& make,
                                                 const Task& task) {
  await(lock, task, [&] { return !slot.making; });
  if (slot.value) return slot.value;
  slot.making = true;
  lock.unlock();
  std::shared_ptr<void> value;
  std::exception_ptr failure;
  try {
    value = make();
  } catch (...) {
    failure = std::current_exception();  // The next task to need it tries again.
  }
  lock.lock();
  slot.value = value;
  slot.making = false;
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
  return value;
}

std::shared_ptr<void> SharedObjects::broadcast(BroadcastId id, BroadcastDecoder decode,
                                               const Task& task) {
  Lock lock(mutex_);
  Slot& slot = broadcasts_[id];
  const auto fetch = [&] {
    ask_(id);
    Lock waiting(mutex_);
    await(waiting, task, [&] { return slot.bytes.has_value(); });
    const std::string bytes = std::exchange(slot.bytes, std::nullopt).value_or("");
    waiting.unlock();
    if (bytes.empty()) throw_broadcast_gone();
    return decode(bytes);
  };
  return get_or_make(lock, slot, fetch, task);
}

void SharedObjects::deliver(BroadcastId id, std::string bytes) {
  const std::lock_guard lock(mutex_);
  if (Slot& slot = broadcasts_[id]; slot.making) slot.bytes = std::move(bytes);
  changed_.notify_all();
}

void SharedObjects::drop(BroadcastId id) {
  const std::lock_guard lock(mutex_);
  if (const auto slot = broadcasts_.find(id); slot != broadcasts_.end()) slot->second.value.reset();
}

std::shared_ptr<void> SharedObjects::object(std::type_index maker, std::string_view key,
                                            const Make& make, const Task& task) {
  Lock lock(mutex_);
  return get_or_make(lock, objects_[{maker, std::string(key)}], make, task);
}

}  // namespace iskra::detail
