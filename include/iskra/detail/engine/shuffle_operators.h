// The operators that write and read a shuffle without combining or sorting, and the partitioner
// that every keyed shuffle writer uses.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/block_writer.h>
#include <iskra/detail/engine/key_index.h>
#include <iskra/detail/record/random.h>
#include <iskra/partitioner.h>

namespace iskra::detail {

// Finds the reduce partition of a key K, with the partitioner that a shuffle's writer node carries.
// Each map task makes its own. It throws UsageError if a user's partitioner returns a partition
// that does not exist.
template <class K>
class ShufflePartitioner {
 public:
  explicit ShufflePartitioner(const Compute& compute)
      : erased_(load(Reader(compute.partitioner_bytes()))),
        typed_(*for_key<K>(erased_)),
        partitions_(static_cast<std::uint32_t>(erased_->partitions())),
        hashes_(erased_->type() == typeid(HashPartitioner)) {}

  // `key` is a K, or a K with views in the place of its strings.
  template <class Key>
  std::uint32_t partition_of(const Key& key) {
    audit_.see(key);
    if (hashes_) return spread(hash_key(key, scratch_), partitions_);
    return call_partitioner(key);
  }

  // Calls `use(pair, partition)` for each of at most KeyBatch::kSize pairs.
  template <class Pair, class Use>
  [[gnu::always_inline]] void for_each(std::span<Pair> pairs, Use use) {
    // A key that must be encoded to be hashed is quicker to hash along with others.
    constexpr bool kIsEncoded = !IsWordKey<K> && !IsText<K> && !KeyAudit::kApplies<K>;
    if constexpr (kIsEncoded) {
      if (hashes_) keys_.pack(pairs);
    }
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if constexpr (kIsEncoded) {
        use(pairs[i],
            hashes_ ? spread(keys_.hash(i), partitions_) : call_partitioner(pairs[i].first));
      } else {
        use(pairs[i], partition_of(pairs[i].first));
      }
    }
  }

  // The partition of the key that has this number in `index`. A hash partitioner need not decode
  // it.
  std::uint32_t partition_of(const KeyIndex& index, std::size_t number) {
    return hashes_ ? spread(index.hash(number), partitions_)
                   : call_partitioner(unpack_key<K>(index.key(number)));
  }

 private:
  static PartitionerPtr load(Reader in) {
    return function_at<PartitionerLoader>(in.read<FunctionId>())(in);
  }

  template <class Key>
  [[nodiscard]] std::uint32_t call_partitioner(const Key& key) const {
    int partition = 0;
    if constexpr (std::is_same_v<Key, K>) {
      partition = typed_.partition_of(key);
    } else {
      partition = typed_.partition_of(own(key));
    }
    if (static_cast<std::uint32_t>(partition) >= partitions_) [[unlikely]] {
      throw_bad_partition(partition, partitions_);
    }
    return static_cast<std::uint32_t>(partition);
  }

  PartitionerPtr erased_;
  const KeyPartitioner<K>& typed_;
  std::uint32_t partitions_;
  bool hashes_;
  Writer scratch_;
  KeyBatch keys_;
  KeyAudit audit_;
};

// Writes the next pairs of the input, at most `most`, each to the block of its key's partition.
template <class T, class K>
void write_some_pairs(Input<T>& input, ShufflePartitioner<K>& partitioner, BlockWriter& out,
                      std::size_t most) {
  for (std::span<T> batch; most > 0 && !(batch = input.peek()).empty();) {
    batch = batch.first(std::min({batch.size(), most, KeyBatch::kSize}));
    try {
      partitioner.for_each(batch, [&](const T& pair, std::uint32_t partition) {
        out.add(partition, [&](Writer& frame) { frame.write(pair); });
      });
    } catch (...) {
      input.blame(batch.data(), batch.size());
      throw;
    }
    input.consume(batch.size());
    most -= batch.size();
  }
}

template <class T>
StreamPtr write_pairs(const Compute& compute) {
  ShufflePartitioner<Owned<typename T::first_type>> partitioner(compute);
  Input<T> input = open_narrow<T>(compute);
  write_some_pairs(input, partitioner, compute.task().map_output(), ~std::size_t{0});
  return nullptr;
}

// Distributes records among the partitions in rotation. Each map task starts at a partition chosen
// by hashing its own index, so that small inputs do not all land in the first partitions.
template <class T>
StreamPtr write_round_robin(const Compute& compute) {
  BlockWriter& out = compute.task().map_output();
  std::uint32_t next = spread(compute.partition(), out.blocks());
  open_narrow<T>(compute).for_each([&](const T& record) {
    out.add(next, [&](Writer& frame) { frame.write(record); });
    if (++next == out.blocks()) next = 0;
  });
  return nullptr;
}

struct RandomShuffleArguments {
  std::uint64_t seed;
};

// Sends each record to a random partition.
template <class T>
StreamPtr write_at_random(const Compute& compute) {
  BlockWriter& out = compute.task().map_output();
  Random random(compute.arguments<RandomShuffleArguments>().seed, compute.partition());
  open_narrow<T>(compute).for_each([&](const T& record) {
    const auto block = static_cast<std::uint32_t>(random.below(out.blocks()));
    out.add(block, [&](Writer& frame) { frame.write(record); });
  });
  return nullptr;
}

// Passes pairs on as they are. It stands before a cache, after which some faults of their keys
// could no longer be seen.
template <class T>
class AuditedPairs final : public Stream {
 public:
  explicit AuditedPairs(const Compute& compute) : input_(open_narrow<T>(compute)) {}

  RawBatch next() override {
    const std::span<T> batch = input_.next();
    for (const T& pair : batch) audit_.see(pair.first);
    return {batch.data(), batch.size()};
  }
  Stream* trace(Trace& /*trace*/) override { return input_.traced(); }

 private:
  Input<T> input_;
  KeyAudit audit_;
};

template <class T>
StreamPtr read_shuffle(const Compute& compute) {
  return DecodeStream<T>::adapt(compute.task(), compute.open(0));
}

}  // namespace iskra::detail
