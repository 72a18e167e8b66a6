// The operators of broadcast_join and broadcast_left_outer_join. The small side takes three steps:
//
//   1. A job collects it with `collect_small_side`, as encoded pairs.
//   2. The driver broadcasts those bytes without decoding them, after a string that names the
//      user's call for errors.
//   3. The first task that needs them in an executor builds a BroadcastTable, which the executor
//      keeps as the broadcast's value.
//
// Each task then streams its partition of the large side past that table.
#pragma once

#include <iskra/broadcast.h>
#include <iskra/detail/engine/join_probes.h>

namespace iskra::detail {

// Makes the task's result the partition's pairs, encoded one after another. It audits their keys
// first, as a shuffle's writer does, because some faults cannot be seen in a decoded key.
template <class T>
StreamPtr collect_small_side(const Compute& compute) {
  Task& task = compute.task();
  KeyAudit audit;
  Input<T> input = open_narrow<T>(compute);
  for (std::span<T> batch = input.next(); !batch.empty(); batch = input.next()) {
    Writer& out = task.result();
    for (const T& pair : batch) {
      audit.see(pair.first);
      out.write(pair);
    }
    task.check_result();
  }
  return nullptr;
}

// Throws Error, which names `call`, if a table of that size is more than a slot's share of memory.
// It must be called in a task.
void check_broadcast_table(std::string_view call, std::size_t bytes);

// The whole small side, of pairs T without views. It never changes once it is built, so all the
// tasks of an executor may read it at once.
template <class T>
struct BroadcastTable {
  // The BroadcastDecoder of the small side.
  static std::shared_ptr<void> build(std::string_view bytes) {
    const auto table = std::make_shared<BroadcastTable>();
    Reader in(bytes);
    const auto call = in.read<std::string_view>();
    KeyBatch keys;
    for (Buffer<T> pairs; !in.empty(); pairs.clear()) {
      const std::size_t unread = in.rest().size();
      while (!in.empty() && pairs.size() < KeyBatch::kSize &&
             unread - in.rest().size() < kBatchBytes) {
        pairs.emplace_back(in.read<T>());
      }
      table->values.add({pairs.data(), pairs.size()}, table->index, keys);
      check_broadcast_table(call, table->index.bytes() + table->values.bytes(table->index.size()));
    }
    table->values.arrange_for_probes(table->index);
    return table;
  }

  KeyIndex index;
  GroupValues<T> values;
};

// Joins one partition of pairs Large with the table of pairs Small. The node's argument is the id
// of the broadcast. Rows follow the order of the large side, and the matches of one record follow
// the order of the small side.
template <JoinKind Kind, class Large, class Small>
class BroadcastJoinStream final : public Stream {
  using Rows = JoinRows<Kind, Large, Small>;
  using K = typename Rows::K;
  using Shared = BroadcastTable<Small>;
  static_assert(Kind == JoinKind::kInner || Kind == JoinKind::kLeftOuter,
                "No single task can know that a record of the small side is unmatched.");

 public:
  using Out = typename Rows::Out;

  explicit BroadcastJoinStream(const Compute& compute)
      : table_(*static_cast<const Shared*>(
            broadcast_value(compute.arguments<BroadcastId>(), &Shared::build))),
        probes_(open_narrow<Large>(compute)),
        output_(compute.task()) {
    if constexpr (KeyAudit::kApplies<K>) {
      // The audit gets some keys of the small side first, so that it compares keys of both sides.
      constexpr std::size_t kAuditedKeys = 32;
      for (std::size_t number = 0; number < std::min(table_.index.size(), kAuditedKeys); ++number) {
        const std::pair pair(unpack_key<K>(table_.index.key(number)), std::monostate{});
        keys_.pack(std::span(&pair, 1));
      }
    }
  }

  RawBatch next() override {
    auto out = output_.fill();
    const auto joined = []<class Pair>(Pair&& large, const typename Rows::W& small) {
      return Rows::row(std::forward<Pair>(large), small);
    };
    const auto finish = [&]([[maybe_unused]] Large& large, [[maybe_unused]] std::uint32_t number) {
      if constexpr (Rows::kKeepsLeft) {
        if (number == KeyIndex::kAbsent)
          out.add([&] { return Rows::row(std::move(large), std::nullopt); });
      }
    };
    probes_.emit(out, table_.index, keys_, table_.values, joined, finish);
    return out.batch();
  }

 private:
  const Shared& table_;  // The task keeps it alive.
  KeyBatch keys_;
  Probes<Large> probes_;
  Output<Out> output_;
};

}  // namespace iskra::detail
