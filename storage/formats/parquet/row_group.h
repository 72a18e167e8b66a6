// The engine's side of reading one row group. The connector sends the file's columns in batches.
// This adds those that the file lacks, and picks the rows that pass `where`. One thread uses it.
#pragma once

#include "core/os/shared_memory.h"
#include "storage/formats/parquet/served_file.h"

namespace iskra::detail {

class RowGroup final : public ColumnBatches {
 public:
  // `start` is that of a RowGroupSummary. The connector buffers about `buffer_bytes` of the file.
  // `task` is null on the driver.
  RowGroup(const Task* task, ServedFile file, std::int64_t start, TableQuery query,
           const GivenValues& given, std::size_t buffer_bytes);

  // Throws IoError, which names the file, if it is damaged or a value does not fit its field.
  ColumnBatch next() override;
  [[nodiscard]] std::int64_t rows_before_batch() const override { return rows_before_batch_; }
  void trace_to_rows(Trace& trace) const override;

 private:
  void take_supplies(std::vector<ColumnSupply> supplies);
  bool receive_batch();
  void select_rows();
  void check_nulls() const;

  const Task* task_;
  TableQuery query_;
  ServedFile file_;
  std::int64_t start_;
  GivenColumns given_;
  std::string action_;
  std::unique_ptr<SharedMemory> windows_;
  ConnectorRequest request_;

  // A column that the file lacks becomes a dictionary of one value here.
  std::vector<ColumnSupply> supplies_;
  std::vector<ColumnView> views_;
  std::size_t given_bytes_ = 0;  // What those values add to each row.
  BatchLayout batch_;
  std::int64_t rows_before_batch_ = 0;
  Buffer<std::uint32_t> filtered_;
  std::span<const std::uint32_t> rows_;  // Those of the batch that pass.
};

}  // namespace iskra::detail
