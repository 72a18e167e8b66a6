// Copies a container's log to an output. When a connection ends, the next request resumes where it
// stopped, so that each line is copied once. A PodLog belongs to the one thread that calls it.
#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "kube/api_client.h"

namespace iskra::detail {

class PodLog {
 public:
  using Output = std::function<void(std::string_view)>;

  // `pod_path` is the pod's path in the API. With `tail`, copying starts that many lines before the
  // end of the log.
  PodLog(kube::ApiClient api, const std::string& pod_path, const char* container,
         std::optional<int> tail, Output output);

  // Copies lines as they come, for a few minutes at most; call it again to go on. Throws IoError if
  // the connection breaks or times out, or if a stop is requested.
  void follow(const std::stop_token& stop);

  // Copies lines until the container ends. This and catch_up resume a broken connection. Throws
  // IoError.
  void follow_to_end();

  // Copies all that the log holds now, including a last line without a newline. Throws IoError.
  void catch_up();

 private:
  void read_to_end(bool follow, std::chrono::minutes limit);
  void read(bool follow, std::chrono::minutes limit, const std::stop_token& stop);
  void skip_to_end(const std::stop_token& stop);
  void request(const std::string& query, std::chrono::minutes limit, const std::stop_token& stop,
               const Output& output);
  void take_line(std::string_view line);

  kube::ApiClient api_;
  std::string target_;
  std::optional<int> tail_;
  Output output_;

  // Where to resume. The API's sinceTime has a resolution of one second, so a new request repeats
  // the lines of the last second. `second_` is that second, and `copied_` counts its lines that
  // have been copied already.
  std::string second_;
  std::size_t copied_ = 0;
  std::string start_;  // With a tail, the timestamp of its first line. Earlier lines are dropped.

  // The state of the current request: how many repeated lines are still to be skipped, the
  // incomplete line at the end of the data so far, and the lines that are ready for the output.
  std::size_t to_skip_ = 0;
  std::string unread_;
  std::string lines_;
  // The request has brought data, and the output has taken it. So a failure is the connection's.
  bool is_resumable_ = false;
};

}  // namespace iskra::detail
