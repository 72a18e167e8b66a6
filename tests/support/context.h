// A Context for a test, and a record of what its scheduler did.
#pragma once

#include <iskra/context.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "driver/scheduler/scheduler_io.h"

namespace iskra::test {

// A Context on `master` that logs nothing, unless `conf` sets iskra.log.level.
Context quiet_context(const std::string& master = "local[2]", Conf conf = {});

// Keeps the scheduler's notices, other than ticks, from now on. Any thread may call it. An action's
// notices are all here by the time that it returns.
class Recorder {
 public:
  explicit Recorder(const Context& context);

  [[nodiscard]] std::vector<detail::Notice> notices() const;
  void clear();

  // The notices of one kind, such as detail::StageStarted.
  template <class Kind>
  [[nodiscard]] std::vector<Kind> all() const {
    std::vector<Kind> found;
    for (const detail::Notice& notice : notices()) {
      if (const auto* held = std::get_if<Kind>(&notice)) found.push_back(*held);
    }
    return found;
  }

 private:
  struct Log {
    std::mutex mutex;
    std::vector<detail::Notice> notices;
  };

  std::shared_ptr<Log> log_;  // Shared with the driver, which may outlive this.
};

}  // namespace iskra::test
