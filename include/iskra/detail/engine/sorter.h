// The engine's one spilling sorter: an external merge sort, implemented in engine/sorter.cpp.
//
// It works on encoded records, so it is compiled once. Records are ordered by an eight-byte prefix
// of the key, and what lies beside each record decides between those whose prefixes tie.
//
// The sort is stable in both directions: records with equal keys keep their order of arrival. The
// output is therefore the same wherever the sorter spills, and however much memory it has.
//
// Only the task's thread may use the stream.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/sort_bytes.h>

namespace iskra::detail {

// Stands for one encoded record while it is sorted: its key's prefix, and where its bytes lie.
struct SortEntry {
  std::uint64_t prefix;
  std::uint32_t offset;
  std::uint32_t size;
};

// Some encoded records, with all that is needed to order them.
class SortRecords {
 public:
  // What decides between records whose prefixes tie.
  enum class Ties : std::uint8_t {
    kAreEqual,   // Nothing, since their keys are equal.
    kByBytes,    // Before each record lie its key's sort bytes, and then their size as a u32.
    kByDecoded,  // Before each record lies, as a u32, the number by which `less` knows its key.
  };

  virtual ~SortRecords();

  // Adds the records of a frame to `bytes`, and an entry for each. With kByBytes, the sorter sets
  // the entries' prefixes.
  virtual void add(std::string_view frame) = 0;

  // The next three are for kByDecoded. `other` has the same type as this object.
  virtual bool less(std::uint32_t number, const SortRecords& other, std::uint32_t other_number);
  [[nodiscard]] virtual std::size_t decoded_bytes() const;
  virtual void clear_decoded();

  const Ties ties;
  Buffer<char> bytes;
  Buffer<SortEntry> entries;

 protected:
  explicit SortRecords(Ties how);

  // Adds the record that was read between these two positions, with `mark` as the u32 before it.
  void add_record(const Reader& before, const Reader& after, std::size_t mark,
                  std::uint64_t prefix);
};

using MakeSortRecords = std::unique_ptr<SortRecords> (*)(const Compute&);

// Returns the records of `frames` in sorted order, again as frames. The first pull reads the whole
// input.
StreamPtr sort_frames(const Compute& compute, StreamPtr frames, MakeSortRecords make,
                      bool ascending);

// For pairs whose keys are numbers.
template <class K, class V>
class NumberSortRecords final : public SortRecords {
 public:
  explicit NumberSortRecords(Less /*order*/) : SortRecords(Ties::kAreEqual) {}

  void add(std::string_view frame) override {
    std::size_t start = bytes.size();
    bytes.extend_to(std::copy(frame.begin(), frame.end(), bytes.room_for(frame.size())));
    const std::size_t end = bytes.size();
    for (Reader in(frame); !in.empty();) {
      const std::uint64_t prefix = sort_prefix(in.read<K>());
      skip_encoded<V>(in);
      const std::size_t next = end - in.rest().size();
      entries.emplace_back(SortEntry{prefix, static_cast<std::uint32_t>(start),
                                     static_cast<std::uint32_t>(next - start)});
      start = next;
    }
  }
};

// For pairs whose keys have sort bytes.
template <class K, class V>
class ByteSortRecords final : public SortRecords {
 public:
  explicit ByteSortRecords(Less /*order*/) : SortRecords(Ties::kByBytes) {}

  void add(std::string_view frame) override {
    for (Reader in(frame); !in.empty();) {
      const Reader before = in;
      const std::size_t start = bytes.size();
      add_sort_bytes<K>(in, bytes);
      skip_encoded<V>(in);
      add_record(before, in, bytes.size() - start, 0);
    }
  }
};

[[noreturn]] void throw_not_strict();

// Throws UsageError if a user's comparator puts a key before itself, as <= would.
template <class Before, class K>
void check_strict([[maybe_unused]] Before& before, [[maybe_unused]] const K& key) {
  if constexpr (!std::is_same_v<Before, Less>) {
    if (before(key, key)) throw_not_strict();
  }
}

// For pairs whose order is a user's. Each key is decoded once, and kept.
template <class K, class V, class Before>
class DecodedSortRecords final : public SortRecords {
 public:
  explicit DecodedSortRecords(Before before)
      : SortRecords(Ties::kByDecoded), before_(std::move(before)) {}

  void add(std::string_view frame) override {
    for (Reader in(frame); !in.empty();) {
      const Reader start = in;
      const K& key = keys_.emplace_back(in.read<K>());
      if (keys_.size() == 1) check_strict(before_, key);
      payload_ += payload_bytes(key);
      skip_encoded<V>(in);
      std::uint64_t prefix = 0;
      if constexpr (std::is_same_v<Before, Less>) prefix = sort_prefix(key);
      add_record(start, in, keys_.size() - 1, prefix);
    }
  }

  bool less(std::uint32_t number, const SortRecords& other, std::uint32_t other_number) override {
    const K& other_key = static_cast<const DecodedSortRecords&>(other).keys_[other_number];
    return static_cast<bool>(before_(std::as_const(keys_[number]), other_key));
  }

  // The keys count twice, because they are held twice while their array moves.
  [[nodiscard]] std::size_t decoded_bytes() const override {
    return 2 * keys_.size() * sizeof(K) + payload_;
  }

  void clear_decoded() override {
    keys_.clear();
    payload_ = 0;
  }

 private:
  Before before_;
  Buffer<K> keys_;
  std::size_t payload_ = 0;
};

// Sorts pairs T by key. The node's arguments are a bool, which is true for ascending order, and
// then the comparator.
template <class T, class Before = Less>
struct SortOperator {
  using K = Owned<typename T::first_type>;
  using V = Owned<typename T::second_type>;

  static StreamPtr open(const Compute& compute) {
    Task& task = compute.task();
    StreamPtr frames = compute.open(0);
    if (!compute.is_shuffle(0)) frames = EncodeStream<T>::adapt(task, std::move(frames));
    return DecodeStream<Owned<T>>::adapt(
        task, sort_frames(compute, std::move(frames), &make_records, compute.arguments<bool>()));
  }

  static std::unique_ptr<SortRecords> make_records(const Compute& compute) {
    constexpr bool kIsKnown = std::is_same_v<Before, Less> && has_sort_bytes<K>();
    using Records = std::conditional_t<
        !kIsKnown, DecodedSortRecords<K, V, Before>,
        std::conditional_t<kPrefixIsExact<K>, NumberSortRecords<K, V>, ByteSortRecords<K, V>>>;
    return make_new<Records, SortRecords>(
        unshipped<Before>(compute.argument_bytes().substr(sizeof(bool))));
  }
};

}  // namespace iskra::detail
