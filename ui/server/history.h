// The applications that `iskra history` shows: those whose event logs lie in one folder. An
// application's id is the name of its log's folder or file. One thread at a time may use a History.
#pragma once

#include <chrono>
#include <list>

#include "ui/event_log/reader.h"
#include "ui/server/site.h"

namespace iskra::detail::ui {

class History final : public Applications {
 public:
  // `path` is a folder of logs, or one log. Throws IoError if it does not exist, unless
  // `may_be_missing`.
  explicit History(const std::string& path, bool may_be_missing = false);

  [[nodiscard]] std::vector<std::string> ids();

  void visit_all(const Visitor& visitor) override;
  void visit(const std::string& id, const Visitor& visitor) override;
  StoredOutput* output_of(const std::string& id) override;

 private:
  struct Loaded {
    std::int64_t bytes;
    Application application;
    std::chrono::steady_clock::time_point next_read;
  };

  void list();

  std::string path_;
  bool may_be_missing_;
  std::map<std::string, Entry> logs_;
  // The results of read_log_summary() for applications that have ended, and so cannot change.
  std::map<std::string, Application> ended_;
  // The few applications that have been read in full, with the most recently used first.
  std::list<Loaded> loaded_;
  std::optional<StoredOutput> output_;  // That of the application which was last asked for.
};

}  // namespace iskra::detail::ui
