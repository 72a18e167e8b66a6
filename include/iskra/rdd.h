// Rdd<T>, the collection that Iskra programs compute with. Any thread of the driver may use an RDD.
// A task may not: a function cannot capture one, and an operation called in a task throws
// UsageError.
//
// This file has the operations that keep an RDD's data. The others are in its base classes:
//
//   iskra/any_rdd.h       the id, the partitions and the plan
//   iskra/rdd/narrow.h    transformations without a shuffle, such as map and filter
//   iskra/rdd/shuffle.h   transformations with a shuffle, such as distinct and sort_by
//   iskra/rdd/actions.h   actions, such as collect, reduce and the saves
//   iskra/rdd/pairs.h     operations by key, if T is a std::pair
//   iskra/rdd/numbers.h   sums and statistics, if T is a number
//
// All operations share these rules.
//
// A function that you pass is copied to the executors, and each task gets a copy of its own;
// iskra/function.h says what it may capture. It may run more than once for a record, because failed
// tasks are tried again and lost data is computed again.
//
// If a function throws in a task and no attempt is left, the action throws a JobError with the
// exception's message. An exception in the part of an action that runs on the driver, such as the
// last merges of reduce, reaches the caller with its own type. A cancelled action throws
// JobCancelled.
//
// A record that is shuffled, cached or returned to the driver must be serializable; see
// iskra/codec.h. It then becomes an Owned<T>, which is T with a std::string in place of each
// std::string_view. For a type without views, Owned<T> is T.
//
// Records are compared as keys by their encodings, unless their type has an == and a std::hash of
// its own. An RDD has at most 16,777,216 partitions, and asking for more throws UsageError.
//
// The last parameter, `site`, records the caller's file and line for errors and plans. Leave it
// out.
#pragma once

#include <iskra/rdd/actions.h>
#include <iskra/rdd/numbers.h>
#include <iskra/rdd/pairs.h>

namespace iskra {
namespace detail {

// The base class of Rdd<T>. Pairs and numbers get a class that adds their own operations to those
// that every RDD has.
template <class T>
using OperationsFor = std::conditional_t<
    IsPair<T>, PairOperations<T>,
    std::conditional_t<std::is_arithmetic_v<T>, NumberOperations<T>, Actions<T>>>;

}  // namespace detail

// An immutable collection of records of type T, divided into partitions that tasks work on in
// parallel. It holds no data, only the recipe for computing each partition. A transformation such
// as map returns a new RDD, and an action such as count runs a job. A Context makes the first RDDs.
//
// An Rdd is a cheap handle: copies name the same RDD, and any thread of the driver may use them.
// The operations by key exist only if T is a std::pair, and the statistics only if T is a number.
template <class T>
class Rdd : public detail::OperationsFor<T> {
 public:
  // The type of this RDD's records.
  using Record = T;

  // Converts an RDD whose records hold views into one whose records hold strings, such as an
  // Rdd<std::string_view> into an Rdd<std::string>. The text is copied when a job runs, and the
  // partitioner is kept.
  template <class U>
    requires(detail::kHasView<U> && std::is_same_v<Owned<U>, T>)
  Rdd(const Rdd<U>& views, CallSite site = CallSite::current()) : Rdd(detail::owned(views, site)) {}

  // ---- Marks. Each changes the RDD itself, and so is seen through every copy of the handle.

  // Gives the RDD a label, which to_debug_string, explain and the web UI show, and returns the RDD.
  Rdd set_name(std::string name) const {
    this->rename(std::move(name));
    return *this;
  }

  // Marks the RDD so that executors keep each partition, at `level`, once a job has computed it.
  // Later jobs read those partitions and do not compute them again. This call runs no job. It
  // returns the RDD, with strings in place of any views. T must be serializable.
  //
  // The data is freed by unpersist, or when no handle to this RDD or to one made from it is left.
  // Throws UsageError if the RDD already has another level; unpersist it first. It changes nothing
  // after local_checkpoint.
  Rdd<Owned<T>> persist(StorageLevel level = StorageLevel::kMemoryOnly,
                        CallSite site = CallSite::current()) const {
    this->store({"persist", site}, level, format());
    return detail::owned(*this, site);
  }

  // Marks the RDD so that executors keep its partitions in memory once a job has computed them, and
  // returns it. It is persist(StorageLevel::kMemoryOnly), so it runs no job, and throws UsageError
  // if the RDD already has another level.
  Rdd<Owned<T>> cache(CallSite site = CallSite::current()) const {
    return persist(StorageLevel::kMemoryOnly, site);
  }

  // Frees the partitions that executors have kept, sets the level back to StorageLevel::kNone, and
  // returns the RDD. Later jobs compute it again. They cannot do that after a finished
  // local_checkpoint, whose only copy this frees, and then they fail.
  Rdd unpersist() const {
    this->clear_storage_level();
    return *this;
  }

  // Marks the RDD to be saved under the Context's checkpoint folder, and returns it. After the next
  // action that uses it, a second job saves it, and from then on it is read from those files and
  // its lineage is dropped. Cache it too, or it is computed twice. If several RDDs in a lineage are
  // marked, an action saves only those nearest to it.
  //
  // T must be serializable. Throws UsageError if there is no checkpoint folder; see
  // Context::set_checkpoint_dir. It changes nothing if the RDD is already marked for a checkpoint
  // of either kind.
  Rdd checkpoint(CallSite site = CallSite::current()) const {
    this->mark_checkpoint({"checkpoint", site}, false, format());
    return *this;
  }

  // Marks the RDD so that its lineage is dropped after the next action that uses it, and returns
  // it. Unlike checkpoint, it keeps the data on the executors and needs no folder. If an executor
  // that holds a partition is lost, jobs that need that partition fail.
  //
  // It sets the storage level to StorageLevel::kMemoryAndDisk, unless the level is kDiskOnly. T
  // must be serializable. It changes nothing if the RDD is already marked for a checkpoint of
  // either kind.
  Rdd local_checkpoint(CallSite site = CallSite::current()) const {
    this->mark_checkpoint({"local_checkpoint", site}, true, format());
    return *this;
  }

 private:
  friend struct detail::Access;

  // Wraps a node of the lineage, whose records must have the type T.
  explicit Rdd(detail::NodePtr node) : detail::OperationsFor<T>(std::move(node)) {}

  // Returns the functions with which caches and checkpoints encode and decode records of type T.
  static detail::RecordFormat format() {
    detail::check_serializable<T>();
    return {detail::Registered<&detail::EncodeStream<detail::Stored<T>>::adapt>::kId,
            detail::Registered<&detail::DecodeStream<detail::Stored<T>>::adapt>::kId};
  }
};

}  // namespace iskra
