// The objects of `per_executor`, which live as long as the executor. Any thread may call it.
#pragma once

#include <map>
#include <typeindex>

#include "executor/shared/made_once.h"

namespace iskra::detail {

class SharedObjects {
 public:
  // The object is known by the type of the function that makes it, and by that function's bytes.
  std::shared_ptr<void> object(std::type_index maker, std::string_view key,
                               const MadeOnce::Make& make, const Task& task) {
    std::unique_lock lock(mutex_);
    MadeOnce& object = objects_[{maker, std::string(key)}];
    lock.unlock();
    return object.get(task, make);
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::type_index, std::string>, MadeOnce> objects_;
};

}  // namespace iskra::detail
