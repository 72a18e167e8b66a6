// Copies a container's log to an output, each line once, over as many requests as that takes.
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

  // `pod_path` is the pod's in the API. With `tail`, it starts that many lines before the end.
  PodLog(kube::ApiClient api, const std::string& pod_path, const char* container,
         std::optional<int> tail, Output output);

  // Copies lines as they come, for some minutes at most. Throws IoError if the connection breaks,
  // or when it is stopped.
  void follow(const std::stop_token& stop);

  // Copies lines until the container ends. Throws IoError.
  void follow_to_end();

  // Copies all that is there now, with a last line that has no end. Throws IoError.
  void catch_up();

 private:
  void read(bool follow, std::chrono::minutes limit, const std::stop_token& stop);
  void skip_to_end(const std::stop_token& stop);
  void request(const std::string& query, std::chrono::minutes limit, const std::stop_token& stop,
               const Output& output);
  void end_line();
  void take_line(std::string_view line);

  kube::ApiClient api_;
  std::string target_;
  std::optional<int> tail_;
  Output output_;

  // The API resumes at a whole second, so the lines that were copied of the last one are counted.
  std::string second_;
  std::size_t copied_ = 0;
  std::string start_;  // With a tail, the time of its first line. Earlier ones do not count.

  // Of the request that is being read.
  std::size_t to_skip_ = 0;
  std::string unread_;
  std::string lines_;
};

}  // namespace iskra::detail
