// The small types that RDD operations take and return: call sites, kinds of dependency, storage
// levels and save modes. They are ordinary values, which any thread may use.
#pragma once

#include <cstdint>
#include <source_location>

namespace iskra {

// The type of the last parameter of sources, transformations and actions. Leave that parameter out,
// and it records the caller's file and line, which errors and `explain` then show.
using CallSite = std::source_location;

// Which partitions of a parent RDD each partition of its child reads. All kinds but kShuffle are
// narrow: the child's task computes the parent's partitions itself.
enum class DependencyKind : std::uint8_t {
  // Each partition reads the parent's partition with the same index, as after map or filter.
  kOneToOne,
  // A run of the child's partitions reads the parent's one by one, as after a union.
  kRange,
  // The child has only some of the parent's partitions, as after prune_partitions.
  kPrune,
  // Each partition reads a list of the parent's partitions, as after coalesce or cartesian, or with
  // a NarrowDependency.
  kOtherNarrow,
  // Each partition reads a piece of every partition of the parent, through a shuffle.
  kShuffle
};

// Where executors keep the partitions of a persisted RDD. They are encoded at every level.
enum class StorageLevel : std::uint8_t {
  // Partitions are not kept, so each job computes them again.
  kNone,
  // Partitions are kept in memory. One that does not fit, or is evicted, is computed again when it
  // is needed.
  kMemoryOnly,
  // Partitions are kept on the executors' local disks.
  kDiskOnly,
  // Partitions are kept in memory, and go to the local disk if they do not fit.
  kMemoryAndDisk
};

// What a save does when its destination already exists.
enum class SaveMode : std::uint8_t {
  // The save throws IoError, and leaves the destination as it is.
  kErrorIfExists,
  // The save replaces everything in the folder, once the new output is completely written. It
  // throws IoError if the destination is a file, holds the program's working folder, or holds the
  // job's input together with files that the job does not read.
  kOverwrite,
  // The save adds its files to those in the folder, which need not exist yet. It throws IoError if
  // the folder is partitioned in another way, or holds files of another format.
  kAppend,
  // Like kAppend, but the save's files replace the old ones in each partition folder that it writes
  // a row into. The other partitions stay. It needs the option `partition_by`.
  kOverwritePartitions
};

}  // namespace iskra
