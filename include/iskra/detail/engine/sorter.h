// The engine's one spilling sorter. It is stable, and works on encoded records: by an eight-byte
// prefix of the key, and by the operator's comparison only where prefixes tie.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/order.h>

namespace iskra::detail {

struct SortEntry {
  std::uint64_t prefix;
  std::uint32_t offset;
  std::uint32_t size;
};

struct SortOrder {
  // Adds an entry for each record of a frame, with offsets from the frame's start.
  void (*index)(std::string_view frame, Buffer<SortEntry>& entries);
  // Compares the keys of two encoded records. Null if equal prefixes mean equal keys.
  int (*compare)(std::string_view a, std::string_view b);
  bool ascending;
};

// The same records as frames, in order.
StreamPtr sort_frames(const Compute& compute, StreamPtr frames, SortOrder order);

struct SortArguments {
  bool ascending;
};

// Sorts pairs T by key.
template <class T>
struct SortOperator {
  using Pair = Borrowed<Owned<T>>;
  using K = typename Pair::first_type;

  static StreamPtr open(const Compute& compute) {
    Task& task = compute.task();
    StreamPtr frames = compute.open(0);
    if (!compute.is_shuffle(0)) frames = EncodeStream<T>::adapt(task, std::move(frames));
    const SortOrder order{&index, kPrefixIsExact<K> ? nullptr : &compare_keys,
                          compute.arguments<SortArguments>().ascending};
    return DecodeStream<Owned<T>>::adapt(task, sort_frames(compute, std::move(frames), order));
  }

  static void index(std::string_view frame, Buffer<SortEntry>& entries) {
    Reader in(frame);
    const auto position = [&] {
      return static_cast<std::uint32_t>(frame.size() - in.rest().size());
    };
    Pair pair = in.read<Pair>();
    for (std::uint32_t start = 0;; in.read_into(pair)) {
      entries.emplace_back(SortEntry{sort_prefix(pair.first), start, position() - start});
      if (in.empty()) break;
      start = position();
    }
  }

  static int compare_keys(std::string_view a, std::string_view b) {
    return detail::compare(decoded<K>(a), decoded<K>(b));
  }
};

}  // namespace iskra::detail
