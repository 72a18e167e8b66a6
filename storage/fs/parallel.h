// Loops that make many requests to a store at once, to hide its latency. Each call starts its own
// threads, and returns when they have ended.
#pragma once

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "storage/fs/file_system.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

// Calls `work` with each index below `count`, on up to 16 threads, which share the caller's
// Cancellation. After a call has thrown, no more are started, and one of the exceptions is
// rethrown.
template <class Work>
void in_parallel(std::size_t count, const Work& work) {
  constexpr std::size_t kMostThreads = 16;
  std::atomic<std::size_t> next = 0;
  const auto run_worker = [&, cancellation = Cancellation::current()] {
    Cancellation::current() = cancellation;
    // A worker leaves either because no index is left or because `work` has thrown. In both cases
    // the other workers must start nothing more.
    const absl::Cleanup stop_others = [&] { next = count; };
    for (std::size_t index = 0; (index = next++) < count;) work(index);
  };
  std::vector<std::future<void>> threads(std::min(count, kMostThreads));
  for (auto& thread : threads) thread = std::async(std::launch::async, run_worker);
  for (auto& thread : threads) thread.get();
}

// Calls `work` with each index below `count`: in parallel on a store, and one by one on a disk,
// where a system call costs less than a thread.
template <class Work>
void in_parallel_if_remote(const FileSystem& files, std::size_t count, const Work& work) {
  if (files.is_remote() && count > 1) return in_parallel(count, work);
  for (std::size_t index = 0; index < count; ++index) work(index);
}

}  // namespace iskra::detail
