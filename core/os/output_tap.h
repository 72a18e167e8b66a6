// Gives a process a copy of all that it and its children write to stdout and stderr.
//
// Each of the two descriptors is replaced by a pipe. A small forked process copies that pipe to the
// old descriptor, and to a second pipe that a thread of this process reads:
//
//   descriptor 1 --> pipe --> forked process --> the old descriptor 1
//                                    `---------> pipe --> thread --> LineThrottle --> `deliver`
//
// A thread alone would not do. It would die with a process that crashes or is killed, and the last
// words of that process would then be missing from the container's log too.
#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/line_throttle.h"
#include "core/os/file.h"

namespace iskra::detail {

// Any thread may call it.
class OutputTap {
 public:
  // It gets whole lines, from one thread at a time.
  using Deliver = std::function<void(std::string_view lines)>;

  // `rate` is that of a LineThrottle. Throws IoError.
  OutputTap(std::uint64_t rate, Deliver deliver);
  OutputTap(const OutputTap&) = delete;
  OutputTap& operator=(const OutputTap&) = delete;
  // Delivers what is left, and puts the old descriptors back. If their reader is slow, it waits up
  // to five seconds for that.
  ~OutputTap();

  // Delivers what has been written so far, as far as the rate allows. It waits at most 0.1 s.
  void catch_up();

 private:
  struct Stream {
    Descriptor old;
    Descriptor pipe;  // The writing end, which has also taken the place of `old`.
    Descriptor copy;
    std::string partial;  // Its last line waits here, so that the two streams mix only whole lines.
  };

  static Stream tap(int number);
  // Waits until the pipes are empty, or `patience` has passed.
  void await_copier(LineThrottle::Clock::duration patience) const;
  void read_copies();

  const Deliver deliver_;
  std::mutex mutex_;  // Guards the throttle and the partial lines, and is held for `deliver_`.
  LineThrottle throttle_;
  std::vector<Stream> streams_;
  std::jthread reader_;
};

// The last 2 KiB that a tap of this process has seen, or nothing if there has been none.
std::string recent_output();

// Has stdout pass on each line as it ends, as it does on a terminal, so that a process that is
// killed loses none.
void buffer_stdout_by_line();

}  // namespace iskra::detail
