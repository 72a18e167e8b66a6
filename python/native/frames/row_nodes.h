// The nodes that work on a DataFrame's rows in the executor, without Python. Each function takes
// the node of the rows and their type; see row_keys.h. They are for the driver.
#pragma once

#include <iskra/detail/engine/task.h>
#include <iskra/detail/plan/node.h>

#include "python/native/frames/row_keys.h"

namespace iskra::detail::python {

struct Rows {
  NodePtr node;
  Column row;
  UserCall call;
};

// Gives each column of `result` the value of the input's column with that index, or null if it has
// none. A number may become a wider one.
NodePtr selected(const Rows& rows, const std::vector<std::optional<std::size_t>>& indexes,
                 const Column& result);
// The first rows of each partition.
NodePtr first_rows(const Rows& rows, std::int64_t count);

// Places the rows by the hash of their key, or evenly if the key has no column.
NodePtr repartitioned(const Rows& rows, const std::vector<KeyColumn>& key, int partitions);
// Keeps the first row of each key.
NodePtr deduplicated(const Rows& rows, const std::vector<KeyColumn>& key, int partitions);
// Sorts across partitions. It runs the jobs that sample the keys.
NodePtr sorted_rows(const Rows& rows, const std::vector<KeyColumn>& key, int partitions);
NodePtr sorted_partitions(const Rows& rows, const std::vector<KeyColumn>& key);
// Places the rows by the hash of their key, and makes those of one key neighbours.
NodePtr grouped_rows(const Rows& rows, const std::vector<KeyColumn>& key, int partitions);

// Actions, whose result for a partition is its frames, or the number of its rows as an int64.
NodePtr collect_action(const NodePtr& node, const UserCall& call);
NodePtr count_action(const Rows& rows);

// The operator that reads a row group of Parquet as frames. Its arguments are a TableQuery.
StreamPtr read_parquet_rows(const Compute& compute);

}  // namespace iskra::detail::python
