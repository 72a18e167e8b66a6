// The last 2 KiB of what a process has printed, for the message that says how it has ended.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace iskra::detail {

// One thread at a time may call it.
class OutputTail {
 public:
  void add(std::string_view output) {
    constexpr std::size_t kMostBytes = 2048;
    text_ += output;
    text_.erase(0, text_.size() - std::min(text_.size(), kMostBytes));
  }

  // The text comes without the newlines at its end.
  [[nodiscard]] std::string text() const {
    return text_.substr(0, text_.find_last_not_of('\n') + 1);
  }

 private:
  std::string text_;
};

}  // namespace iskra::detail
