// The operators that end a job's last stage, and the one that pipes text through a command.
#pragma once

#include <iskra/detail/file_formats.h>
#include <iskra/detail/map_operators.h>
#include <iskra/detail/text_format.h>

namespace iskra::detail {

// The result is what `f(compute, input)` returns.
template <class T, class F>
StreamPtr summarize(const Compute& compute) {
  F f = unship_arguments<F>(compute);
  Input<T> input = open_narrow<T>(compute);
  compute.task().result().write(f(compute, input));
  return nullptr;
}

// The result is what the user's `f(records)` returns.
template <class T, class F>
StreamPtr apply_to_partition(const Compute& compute) {
  F f = unship_arguments<F>(compute);
  Records<Owned<T>> records = open_owned<T>(compute);
  if constexpr (std::is_void_v<decltype(f(records))>) {
    f(records);
  } else {
    compute.task().result().write(owned_result([&]() -> decltype(auto) { return f(records); },
                                               ViewGuard::Mode::kWholePartition));
  }
  return nullptr;
}

// The result is the records, one after another. Its argument is the most that it takes.
template <class T>
StreamPtr collect_records(const Compute& compute) {
  Task& task = compute.task();
  Input<T> input = open_narrow<T>(compute);
  for (auto wanted = compute.arguments().read<std::size_t>(); wanted > 0;) {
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

// Records to text, a line each.
template <class T>
class TextStream final : public Stream {
 public:
  explicit TextStream(const Compute& compute) : input_(open_narrow<T>(compute)) {}

  RawBatch next() override {
    text_.clear();
    for (std::span<T> batch; text_.size() < 4 * kBatchBytes && !(batch = input_.next()).empty();) {
      for (const T& record : batch) {
        write_text(text_, record);
        text_.write('\n');
      }
    }
    return as_frame(text_.bytes());
  }

 private:
  Input<T> input_;
  Writer text_;
};

template <class T>
StreamPtr save_text(const Compute& compute) {
  save_part(compute, std::make_unique<TextStream<T>>(compute), &write_unchanged);
  return nullptr;
}

// The lines that a command prints when it is fed `text`. The arguments are its words, and what is
// added to its environment.
StreamPtr run_command(const Compute& compute, StreamPtr text);

template <class T>
StreamPtr pipe_text(const Compute& compute) {
  return run_command(compute, std::make_unique<TextStream<T>>(compute));
}

}  // namespace iskra::detail
