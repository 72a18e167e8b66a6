// A shuffle turns each row into a pair of its key's bytes and its encoding. From there on it is an
// ordinary RDD, with the engine's own sampler, sorter and aggregator.
#include "python/native/frames/row_nodes.h"

#include <iskra/rdd.h>

#include "storage/formats/open_split.h"
#include "storage/table/query.h"

namespace iskra::detail::python {
namespace {

using Keyed = std::pair<std::string, std::string>;

// An operator that makes one output of each input row, or none.
class RowStream : public Stream {
 public:
  RawBatch next() final {
    frame_.clear();
    std::size_t rows = 0;
    while (frame_.size() == 0 && wants_more()) {
      Reader in(as_text(frames_.next()));
      if (in.empty()) break;
      while (!in.empty() && wants_more()) {
        const std::size_t before = frame_.size();
        take_row(in, frame_);
        rows += frame_.size() != before ? 1 : 0;
      }
    }
    return as_frame(frame_.bytes(), rows);
  }

 protected:
  explicit RowStream(const Compute& compute) : frames_(compute.task(), compute.open(0)) {}

  // For an operator whose output has each row at the same position as its input frame does.
  [[nodiscard]] Stream* traced_input() const { return frames_.traced(); }

 private:
  virtual void take_row(Reader& in, Writer& out) = 0;
  [[nodiscard]] virtual bool wants_more() const { return true; }

  Input<char> frames_;
  Writer frame_;
};

class Selected final : public RowStream {
 public:
  using Arguments = std::tuple<Column, std::vector<std::optional<std::size_t>>, Column>;

  explicit Selected(const Compute& compute) : RowStream(compute) {
    std::tie(row_, indexes_, result_) = compute.arguments<Arguments>();
  }

  Stream* trace(Trace& /*trace*/) override { return traced_input(); }

 private:
  void take_row(Reader& in, Writer& out) override {
    cells_.clear();
    for (const Column& column : row_.children) cells_.push_back(read_cell(column, in));
    for (std::size_t i = 0; i < indexes_.size(); ++i) {
      const std::optional<std::size_t>& index = indexes_[i];
      const Column& column = result_.children[i];
      const Cell cell = index ? cells_[*index] : std::nullopt;
      if (!index || !cell || row_.children[*index].kind == column.kind) {
        write_cell(column, cell, out);
        continue;
      }
      out.write(true);
      with_number(row_.children[*index].kind, [&]<class From>(From) {
        with_number(column.kind,
                    [&]<class To>(To) { out.write(static_cast<To>(decoded<From>(*cell))); });
      });
    }
  }

  Column row_;
  std::vector<std::optional<std::size_t>> indexes_;
  Column result_;
  std::vector<Cell> cells_;
};

class FirstRows final : public RowStream {
 public:
  using Arguments = std::pair<Column, std::int64_t>;

  explicit FirstRows(const Compute& compute) : RowStream(compute) {
    std::tie(row_, left_) = compute.arguments<Arguments>();
  }

 private:
  void take_row(Reader& in, Writer& out) override {
    out.write_bytes(read_nested(row_, in));
    --left_;
  }
  [[nodiscard]] bool wants_more() const override { return left_ > 0; }

  Column row_;
  std::int64_t left_ = 0;
};

// Gives frames of Keyed.
class KeyedRows final : public RowStream {
 public:
  using Arguments = std::pair<Column, std::vector<KeyColumn>>;

  KeyedRows(const Compute& compute, const Arguments& arguments)
      : RowStream(compute), keys_(arguments.first, arguments.second) {}

  static StreamPtr open(const Compute& compute) {
    return DecodeStream<Keyed>::adapt(compute.task(),
                                      make_new<KeyedRows>(compute, compute.arguments<Arguments>()));
  }

 private:
  void take_row(Reader& in, Writer& out) override {
    const std::string_view start = in.rest();
    key_.clear();
    keys_.add(in, key_);
    out.write(std::string_view(key_.data(), key_.size()));
    out.write(start.substr(0, start.size() - in.rest().size()));
  }

  RowKeys keys_;
  Buffer<char> key_;
};

class UnkeyedRows final : public RecordReader {
 public:
  explicit UnkeyedRows(const Compute& compute) : pairs_(open_records<Keyed>(compute)) {}

 private:
  bool read_record(Writer& out) override {
    const std::span<Keyed> pairs = pairs_.peek();
    if (pairs.empty()) return false;
    out.write_bytes(pairs.front().second);
    pairs_.consume(1);
    return true;
  }

  Input<Keyed> pairs_;
};

class ParquetRows final : public RecordReader {
 public:
  explicit ParquetRows(const Compute& compute)
      : query_(compute.arguments<TableQuery>()), batches_(open_row_group(compute)) {}

  Stream* trace(Trace& trace) override {
    if (!query_.where.empty()) return nullptr;  // Rows may have been left out anywhere.
    trace.shift(records_before_frame());
    batches_->trace_to_rows(trace);
    return nullptr;
  }

 private:
  bool read_record(Writer& out) override {
    if (batch_.rows.empty() && !has_ended_) batch_ = batches_->next();
    if (batch_.rows.empty()) {
      has_ended_ = true;
      return false;
    }
    const std::uint32_t row = batch_.rows.front();
    batch_.rows = batch_.rows.subspan(1);
    const ColumnView* view = batch_.columns.data();
    for (const Column& column : query_.row.children) write_value(column, *view++, row, out);
    return true;
  }

  static void write_value(const Column& column, const ColumnView& view, std::uint32_t row,
                          Writer& out) {
    if (view.is_null(row)) return out.write(false);
    const std::uint32_t position = view.position(row);
    const std::size_t width = columnar_width(column.kind);
    if (width == 0) return write_cell(column, view.text_at(position), out);
    const std::string_view value(view.values + position * width, width);
    if (column.kind == ColumnKind::kDate)
      return out.write(std::optional<std::int64_t>(decoded<std::int32_t>(value)));
    if (width == sizeof(std::int64_t))
      return out.write(std::optional(decoded<std::int64_t>(value)));
    write_cell(column, value, out);
  }

  TableQuery query_;
  std::unique_ptr<ColumnBatches> batches_;
  bool has_ended_ = false;
  ColumnBatch batch_;
};

StreamPtr collect_frames(const Compute& compute) {
  Task& task = compute.task();
  Input<char> frames(task, compute.open(0));
  for (std::span<char> frame; !(frame = frames.next()).empty(); task.check_result())
    task.result().write_bytes(as_text(frame));
  return nullptr;
}

StreamPtr count_rows(const Compute& compute) {
  const auto row = compute.arguments<Column>();
  Input<char> frames(compute.task(), compute.open(0));
  std::int64_t count = 0;
  for (std::span<char> frame; !(frame = frames.next()).empty();) {
    for (Reader in(as_text(frame)); !in.empty(); read_nested(row, in)) ++count;
  }
  compute.task().result().write(count);
  return nullptr;
}

// A node whose input is frames cannot be thinned or split by records, so it counts as
// kPerPartition.
NodePtr row_node(const Rows& rows, FunctionId function, std::string arguments) {
  return narrow_node(rows.node, rows.call, NodeKind::kPerPartition, function, std::move(arguments),
                     kDropsPartitioner);
}

Rdd<Keyed> keyed(const Rows& rows, const std::vector<KeyColumn>& key) {
  return Access::rdd<Keyed>(row_node(rows, Registered<&KeyedRows::open>::kId,
                                     shipped(KeyedRows::Arguments(rows.row, key))));
}

// `pairs` is a node of Keyed, or the writer of a shuffle of them.
NodePtr unkeyed(const NodePtr& pairs, const UserCall& call, int partitions) {
  return make_node(session_of(pairs),
                   define(call, NodeKind::kPerPartition, stream_id<UnkeyedRows>(), {}, partitions),
                   {pairs});
}
NodePtr unkeyed(const Rdd<Keyed>& pairs, const UserCall& call) {
  return unkeyed(Access::node(pairs), call, pairs.partitions());
}

struct KeepFirstRow {
  void operator()(std::string& /*kept*/, const std::string& /*dropped*/) const {}
};

}  // namespace

NodePtr selected(const Rows& rows, const std::vector<std::optional<std::size_t>>& indexes,
                 const Column& result) {
  return row_node(rows, stream_id<Selected>(),
                  shipped(Selected::Arguments(rows.row, indexes, result)));
}

NodePtr first_rows(const Rows& rows, std::int64_t count) {
  return row_node(rows, stream_id<FirstRows>(), shipped(FirstRows::Arguments(rows.row, count)));
}

NodePtr repartitioned(const Rows& rows, const std::vector<KeyColumn>& key, int partitions) {
  const Rdd<Keyed> pairs = keyed(rows, key);
  const NodePtr writer =
      key.empty() ? shuffle_writer(Access::node(pairs), rows.call,
                                   Registered<&write_round_robin<Keyed>>::kId, nullptr, partitions)
                  : partitioned_input(pairs, rows.call, hash_partitioner<std::string>(partitions));
  return unkeyed(writer, rows.call, partitions);
}

NodePtr deduplicated(const Rows& rows, const std::vector<KeyColumn>& key, int partitions) {
  return unkeyed(combined(keyed(rows, key), rows.call, Identity{}, KeepFirstRow{}, KeepFirstRow{},
                          hash_partitioner<std::string>(partitions)),
                 rows.call);
}

NodePtr sorted_rows(const Rows& rows, const std::vector<KeyColumn>& key, int partitions) {
  return unkeyed(sorted(keyed(rows, key), rows.node, rows.call, Less{}, true, partitions),
                 rows.call);
}

NodePtr sorted_partitions(const Rows& rows, const std::vector<KeyColumn>& key) {
  const NodePtr pairs = narrow_node(
      Access::node(keyed(rows, key)), rows.call, NodeKind::kAggregation,
      Registered<&SortOperator<Keyed>::open>::kId, shipped(true, Less{}), kDropsPartitioner);
  return unkeyed(pairs, rows.call, partitions_of(pairs));
}

NodePtr grouped_rows(const Rows& rows, const std::vector<KeyColumn>& key, int partitions) {
  return unkeyed(
      sorted_within(keyed(rows, key), rows.call, hash_partitioner<std::string>(partitions), Less{},
                    true, kDropsPartitioner),
      rows.call);
}

NodePtr collect_action(const NodePtr& node, const UserCall& call) {
  return action_node(node, call, Registered<&collect_frames>::kId, {}, Results::kWhole);
}

NodePtr count_action(const Rows& rows) {
  return action_node(rows.node, rows.call, Registered<&count_rows>::kId, shipped(rows.row),
                     Results::kWhole);
}

StreamPtr read_parquet_rows(const Compute& compute) { return make_new<ParquetRows>(compute); }

}  // namespace iskra::detail::python
