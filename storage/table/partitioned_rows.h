// Sorts a task's rows into the partitions of a save, in one pass and with one file open at a time.
#pragma once

#include <iskra/detail/engine/batch.h>

#include "storage/table/partitioning.h"

namespace iskra::detail {

// Takes all the frames of one partition. Its rows lack the partition's columns, and keep their
// order.
using SavePartition = std::function<void(const std::string& folder, Input<char>& frames)>;

// Calls `save` once for each partition that has a row in `frames`. The first row's partition is
// saved as the input is read. The others wait in a quarter of the slot's memory, and beyond that in
// a spill file. Throws UsageError if there are more than 100,000.
void for_each_partition(const Partitioning& partitioning, Input<char>& frames,
                        const SavePartition& save);

}  // namespace iskra::detail
