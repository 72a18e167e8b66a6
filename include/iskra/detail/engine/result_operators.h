// The operators that end a job's last stage with a result for the driver.
#pragma once

#include <iskra/detail/engine/map_operators.h>

namespace iskra::detail {

// Makes the task's result what `f(compute, input)` returns, where `f` is one of the engine's
// functions.
template <class T, class F>
StreamPtr summarize(const Compute& compute) {
  F f = load_function<F>(compute);
  Input<T> input = open_narrow<T>(compute);
  compute.task().result().write(f(compute, input));
  return nullptr;
}

// Makes the task's result what the user's `f(records)` returns, if it returns anything.
template <class T, class F>
StreamPtr apply_to_partition(const Compute& compute) {
  F f = load_function<F>(compute);
  Records<Owned<T>> records = open_owned<T>(compute);
  try {
    if constexpr (std::is_void_v<decltype(f(records))>) {
      f(records);
    } else {
      compute.task().result().write(owned_result([&]() -> decltype(auto) { return f(records); },
                                                 ViewGuard::Mode::kWholePartition));
    }
  } catch (...) {
    records.blame_up_to_current();
    throw;
  }
  return nullptr;
}

struct CollectArguments {
  std::size_t most_records;
};

// Makes the task's result the partition's first records, encoded one after another.
template <class T>
StreamPtr collect_records(const Compute& compute) {
  Task& task = compute.task();
  Input<T> input = open_narrow<T>(compute);
  for (auto wanted = compute.arguments<CollectArguments>().most_records; wanted > 0;) {
    const std::span<T> batch = input.next();
    if (batch.empty()) break;
    const std::size_t count = std::min(wanted, batch.size());
    Writer& out = task.result();
    for (const T& record : batch.first(count)) out.write(record);
    task.check_result();
    wanted -= count;
  }
  return nullptr;
}

}  // namespace iskra::detail
