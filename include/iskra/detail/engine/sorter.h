// The engine's one spilling sorter: an external merge sort, implemented in engine/sorter.cpp.
//
// It works on encoded records, so it is compiled once. Records are ordered by an eight-byte prefix
// of the key, and keys are decoded and compared only where prefixes tie. That is correct because a
// smaller prefix always means a smaller key (`sort_prefix` in detail/record/order.h).
//
// The sort is stable in both directions: records with equal keys keep their order of arrival. The
// output is therefore the same wherever the sorter spills, and however much memory it has.
//
// Only the task's thread may use the stream.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/order.h>

namespace iskra::detail {

// Stands for one encoded record while it is sorted: its key's prefix, and where its bytes lie.
struct SortEntry {
  std::uint64_t prefix;
  std::uint32_t offset;
  std::uint32_t size;
};

// All that the sorter needs to know about the type of its records.
struct SortOrder {
  // Adds an entry for each record of a frame, with offsets from the frame's start.
  void (*index)(std::string_view frame, Buffer<SortEntry>& entries);
  // Compares the keys of two encoded records. Null if equal prefixes mean equal keys.
  int (*compare)(std::string_view a, std::string_view b);
  bool ascending;
};

// Returns the records of `frames` in sorted order, again as frames. The first pull reads the whole
// input.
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
