#include "ui/model/remedies.h"

namespace iskra::detail::ui {
namespace {

constexpr Remedy kSkewedJoin{
    "A few keys probably have most of the rows. If the other side fits in memory, use "
    "broadcast_join. Otherwise call join_salted on the side that has those keys.",
    "A few keys probably have most of the rows. If the other side fits in memory, broadcast its "
    "collectAsMap() and look the keys up in a map. Otherwise salt the join: give the large side "
    "the "
    "keys (key, n) with n from range(16) in turn, and copy the other side for each n."};

constexpr Remedy kSkewedGroups{
    "A few keys probably have most of the rows. Use reduce_by_key or aggregate_by_key, which "
    "combine a key's values before the shuffle, or filter those keys out before it.",
    "A few keys probably have most of the rows. Use reduceByKey or aggregateByKey, which combine a "
    "key's values before the shuffle, or filter those keys out before it."};

constexpr Remedy kSkewedSort{
    "Most rows probably have the same key, and equal keys share a partition. Sort by a pair of "
    "that key and a field that tells the rows apart."};

constexpr Remedy kSkewedPartitioning{
    "A few keys probably have most of the rows. If the rows of a key need not be together, use "
    "repartition instead. Otherwise filter those keys out before the shuffle."};

constexpr Remedy kSkewedKeys{
    "A few keys probably have most of the data. Filter them out before the shuffle, and deal with "
    "them apart."};

}  // namespace

Remedy remedy_for_skew(std::string_view operation) {
  // An outer join gets no such remedy, since a salted copy's rows would each count as unmatched.
  if (operation == "join") return kSkewedJoin;
  // Python's names differ from those of C++ only in their capitals and underscores.
  if (operation.starts_with("group_by") || operation.starts_with("groupBy")) return kSkewedGroups;
  if (operation.starts_with("sort")) return kSkewedSort;
  if (operation == "partition_by" || operation == "partitionBy") return kSkewedPartitioning;
  return kSkewedKeys;
}

const Remedy kSlowTaskRemedy{
    "If it reads more rows than the others, call repartition before the slow operation. If its "
    "executor is slow, set iskra.speculation=true. If it may hang, set iskra.task.timeout."};

const Remedy kSpillRemedy{
    "Use more partitions, so that each is smaller. Larger executors help too, but only if they are "
    "large enough to end the spilling."};

const Remedy kManyTasksRemedy{
    "Use fewer partitions: pass a smaller count to the operation that makes them, or call "
    "coalesce."};

const Remedy kFewTasksRemedy{
    "Use at least as many partitions as slots: pass a larger count to the source or the shuffle, "
    "or call repartition before the slow operation. A compressed file is always one partition."};

const Remedy kRepetitionRemedy{
    "Call cache() on that RDD before its first action, or persist(StorageLevel::kMemoryAndDisk) if "
    "it is large. If you do, an unpersist() has dropped it too early.",
    "Call cache() on that RDD before its first action, or persist(StorageLevel.MEMORY_AND_DISK) if "
    "it is large. If you do, an unpersist() has dropped it too early."};

}  // namespace iskra::detail::ui
