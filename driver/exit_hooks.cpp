#include "driver/exit_hooks.h"

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <thread>

#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {

void at_exit(std::function<void(bool)> work) {
  struct Hook {
    pid_t process;
    std::function<void(bool)> work;
  };
  const auto call = [](int code, void* argument) {
    auto* const hook = static_cast<Hook*>(argument);
    if (getpid() != hook->process) return;
    // The exiting thread has lost its thread-local objects, which a store's client needs.
    std::thread([&] {
      std::unique_ptr<Hook>(hook)->work(code == 0);
      stop_connector();
    }).join();
  };
  on_exit(call, new Hook{getpid(), std::move(work)});
}

}  // namespace iskra::detail
