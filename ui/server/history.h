// The applications whose event logs lie in one place. Each is known by the name of its folder.
#pragma once

#include <chrono>
#include <list>

#include "ui/event_log/reader.h"
#include "ui/server/site.h"

namespace iskra::detail::ui {

class History final : public Applications {
 public:
  // A folder of logs, or one log. Throws IoError if it does not exist.
  explicit History(const std::string& path);

  [[nodiscard]] std::vector<std::string> ids();

  void look_at_each(const Visitor& visitor) override;
  void look_at(const std::string& id, const Visitor& visitor) override;

 private:
  struct Loaded {
    std::int64_t bytes;
    Application application;
    std::chrono::steady_clock::time_point next_read;
  };

  void list();

  std::string path_;
  std::map<std::string, Entry> logs_;
  std::map<std::string, Application> ended_;  // Skimmed.
  std::list<Loaded> loaded_;                  // The last that was used comes first.
};

}  // namespace iskra::detail::ui
