// Requests a log with timestamps, uses them to resume, and strips them from the output.
#include "cli/kube/pod_log.h"

#include <utility>

#include "cli/kube/retrying_client.h"
#include "cli/kube/terminal.h"
#include "core/base/log.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;

// A quiet log and a dead connection look the same, so a connection is given up after this long.
constexpr auto kFollowLimit = 2min;
constexpr auto kCatchUpLimit = 10min;
constexpr auto kNoLimit = 365 * 24h;

// The length of a timestamp up to its seconds, as in "2026-01-02T03:04:05". A fraction and a time
// zone follow.
constexpr std::size_t kSecondLength = 19;

}  // namespace

PodLog::PodLog(kube::ApiClient api, const std::string& pod_path, const char* container,
               std::optional<int> tail, Output output)
    : api_(std::move(api)),
      target_(fmt::format("{}/log?timestamps=true&container={}", pod_path, container)),
      tail_(tail),
      output_(std::move(output)) {}

void PodLog::follow(const std::stop_token& stop) { read(true, kFollowLimit, stop); }

void PodLog::follow_to_end() { read_to_end(true, kNoLimit); }

void PodLog::catch_up() { read_to_end(false, kCatchUpLimit); }

// A connection that breaks in the middle of the log is resumed, as long as each one gets further or
// only a few in a row do not. The client has already retried a request that brought nothing.
void PodLog::read_to_end(bool follow, std::chrono::minutes limit) {
  for (int stalls = 0;;) {
    const auto before = std::pair(second_, copied_);
    try {
      read(follow, limit, {});
      break;
    } catch (const IoError&) {
      stalls = before == std::pair(second_, copied_) ? stalls + 1 : 0;
      if (!is_resumable_ || stalls > kMostRetries) throw;
    }
  }
  take_line(unread_);
  output_(std::exchange(lines_, {}));
}

void PodLog::read(bool follow, std::chrono::minutes limit, const std::stop_token& stop) {
  if (tail_ == 0 && second_.empty()) skip_to_end(stop);
  std::string query = follow ? "&follow=true" : "";
  if (!second_.empty()) {
    query += "&sinceTime=" + url_encode(second_);
  } else if (tail_) {
    query += fmt::format("&tailLines={}", *tail_);
  }
  request(query, limit, stop, output_);
}

// For a tail of zero lines, reads and discards the last line to learn its timestamp. Without a line
// to resume at, each request would start at the end anew, and miss the lines in between.
void PodLog::skip_to_end(const std::stop_token& stop) {
  request("&tailLines=1", kFollowLimit, stop, [](std::string_view /*last line*/) {});
  if (second_.empty()) tail_.reset();
}

void PodLog::request(const std::string& query, std::chrono::minutes limit,
                     const std::stop_token& stop, const Output& output) {
  to_skip_ = copied_;
  unread_.clear();
  is_resumable_ = false;
  const auto on_data = [&](std::string_view piece) {
    is_resumable_ = false;
    for (auto end = piece.find('\n'); end != std::string::npos; end = piece.find('\n')) {
      take_line(unread_.append(piece.substr(0, end + 1)));
      unread_.clear();
      piece.remove_prefix(end + 1);
    }
    unread_ += piece;
    output(std::exchange(lines_, {}));
    is_resumable_ = true;
  };
  api_.send({.method = "GET",
             .target = target_ + query,
             .timeout = limit,
             .stop = stop,
             .on_data = on_data});
}

void PodLog::take_line(std::string_view line) {
  const std::size_t space = line.find(' ');
  const std::size_t zone = line.find_first_of("Z+-", kSecondLength);
  // A line without a timestamp is not the container's. It is the kubelet's own message that it
  // cannot read the log.
  if (space == std::string::npos || zone > space) {
    if (!line.empty()) log(LogLevel::kWarn, "{}", printable(line.substr(0, line.find('\n'))));
    return;
  }
  // The kubelet writes all nine digits of a fraction, so times compare as text.
  const std::string_view time = line.substr(0, space);
  if (tail_ && start_.empty()) start_ = time;
  if (time < start_) return;
  std::string second(line.substr(0, kSecondLength));
  second += line.substr(zone, space - zone);
  if (second > second_) {
    second_ = second;
    copied_ = to_skip_ = 0;
  }
  if (to_skip_ > 0) {
    --to_skip_;
    return;
  }
  if (second == second_) ++copied_;
  lines_ += line.substr(space + 1);
}

}  // namespace iskra::detail
