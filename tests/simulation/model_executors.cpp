#include "tests/simulation/model_executors.h"

#include <iskra/detail/record/key.h>

namespace iskra::test {

namespace wire = detail::wire;
using detail::PlanNode;
using detail::raw;

void ModelExecutor::receive_next() {
  const wire::ToExecutor message = std::move(inbox.front());
  inbox.pop_front();
  if (message.has_plan()) {
    plans[message.plan().id()] =
        std::make_shared<detail::Plan>(detail::decode_plan(message.plan()));
  } else if (message.has_locations()) {
    wire::Locations where;
    where.ParseFromString(message.locations());
    locations[where.shuffle()] = where;
  } else if (message.has_launch()) {
    Task& task = tasks.emplace_back(Task{message.launch(), plans.at(message.launch().plan())});
    for (const int shuffle : message.launch().shuffles())
      task.locations[shuffle] = locations.at(shuffle);
  } else if (message.has_kill()) {
    for (Task& task : tasks) task.cancelled |= task.launch.attempt() == message.kill();
  } else if (message.has_move()) {
    moves.push_back(message.move());
  } else if (message.has_drop_plan()) {
    plans.erase(message.drop_plan());
  } else if (message.has_drop_rdd()) {
    const auto dropped = [&](const auto& entry) {
      return std::get<0>(entry.first) == message.drop_rdd();
    };
    std::erase_if(map_outputs, dropped);
    std::erase_if(cached, dropped);
    locations.erase(message.drop_rdd());
  }
}

// NOLINTBEGIN(misc-no-recursion): these plans are small.
struct ModelExecutors::Run {
  Rows open(const PlanNode& node, int partition, int reader) {
    if (!node.is_cached()) return compute(node, partition, reader);
    const auto [entry, is_first] = task.blocks.try_emplace({raw(node.id), partition});
    auto& [use, rows] = entry->second;
    use.add_readers(reader);
    if (!is_first) return rows;
    if (const Rows* const cached = find_cached(raw(node.id), partition)) {
      ++world.tally_.cache_hits;
      rows = *cached;
    } else {
      rows = compute(node, partition, raw(node.id));
      stamp(node, partition, rows, world.tally_.changed_blocks);
      use.set_built(true);
      use.set_kept(true);
      *use.add_accumulators() = count_of(node, partition);
    }
    use.mutable_block()->set_rdd(raw(node.id));
    use.mutable_block()->set_partition(partition);
    use.mutable_block()->set_checksum(checksum_of(rows));
    return rows;
  }

  const Rows* find_cached(int rdd, int partition) {
    for (const wire::CachedBlock& listed : task.launch.cached()) {
      if (listed.rdd() != rdd || listed.partition() != partition) continue;
      const std::tuple block(rdd, partition, listed.checksum());
      if (self.cached.contains(block)) return &self.cached.at(block);
      const auto holder = world.alive.find(listed.peer().id());
      if (holder != world.alive.end() && holder->second.cached.contains(block)) {
        return &holder->second.cached.at(block);
      }
      *end.add_gone() = listed;
    }
    return nullptr;
  }

  Rows compute(const PlanNode& node, int partition, int reader) {
    Rows rows;
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      const PlanNode& parent = task.plan->nodes[node.parents[edge]];
      if (node.is_shuffle(edge)) fetch(parent, rows);
      for_each_parent(node.definition->edges[edge], partition, parent.definition->partitions,
                      [&](int part) { rows.merge(open(parent, part, reader)); });
    }
    return rows;
  }

  void fetch(const PlanNode& writer, Rows& rows) {
    const wire::Locations& where = task.locations.at(raw(writer.id));
    if (where.attempts().empty()) end.mutable_fetch_failure()->set_map(-1);
    for (int map = 0; map < where.attempts_size() && !end.has_fetch_failure(); ++map) {
      if (const Rows* const output =
              world.find_output(where.executors(map), raw(writer.id), where.attempts(map))) {
        rows.merge(Rows(*output));
        continue;
      }
      wire::FetchFailure& failure = *end.mutable_fetch_failure();
      failure.set_shuffle(raw(writer.id));
      failure.set_map(map);
      failure.set_attempt(where.attempts(map));
      failure.set_holder(where.executors(map));
    }
  }

  void stamp(const PlanNode& node, int partition, Rows& rows, int& changes) {
    const int version =
        world.lineage_.is_unstable(node.id) ? world.runs_[{raw(node.id), partition}]++ : 0;
    if (version > 0) ++changes;
    rows.emplace(raw(node.id), partition, version);
  }

  static std::uint64_t checksum_of(const Rows& rows) {
    return detail::hash_bytes(detail::encoded(rows));
  }

  // Each computation adds its own name to an accumulator.
  static wire::AccumulatorUpdate count_of(const PlanNode& node, int partition) {
    wire::AccumulatorUpdate update;
    update.set_total(detail::encoded(std::pair(raw(node.id), partition)));
    return update;
  }

  void succeed(const PlanNode& last, Rows rows) {
    wire::Success& success = *end.mutable_success();
    *success.add_accumulators() = count_of(last, task.launch.partition());
    for (auto& [place, block] : task.blocks) {
      auto& [use, content] = block;
      if (use.built()) self.cached[{place.first, place.second, use.block().checksum()}] = content;
      *success.add_blocks() = use;
    }
    if (last.definition->reduce_partitions == 0) return success.set_result(detail::encoded(rows));
    stamp(last, task.launch.partition(), rows, world.tally_.changed_outputs);
    success.set_checksum(checksum_of(rows));
    success.mutable_block_bytes()->Resize(last.definition->reduce_partitions, 1);
    MapOutputs& outputs = world.shared_volume_ ? world.shared_ : self.map_outputs;
    outputs[{raw(last.id), task.launch.attempt()}] = std::move(rows);
  }

  ModelExecutors& world;
  ModelExecutor& self;
  ModelExecutor::Task& task;
  wire::TaskEnd& end = task.end;
};
// NOLINTEND(misc-no-recursion)

const Rows* ModelExecutors::find_output(int holder, int writer, std::int64_t attempt) const {
  if (!shared_volume_ && !alive.contains(holder)) return nullptr;
  const MapOutputs& outputs = shared_volume_ ? shared_ : alive.at(holder).map_outputs;
  const auto found = outputs.find({writer, attempt});
  return found == outputs.end() ? nullptr : &found->second;
}

wire::Move ModelExecutors::move(int executor) {
  ModelExecutor& self = alive.at(executor);
  wire::Move order = std::move(self.moves.front());
  self.moves.pop_front();
  if (const Rows* const rows = find_output(order.from().id(), order.shuffle(), order.attempt())) {
    self.map_outputs[{order.shuffle(), order.attempt()}] = *rows;
    order.set_copied(true);
    ++tally_.moved_outputs;
  }
  return order;
}

std::optional<wire::TaskEnd> ModelExecutors::advance(int executor, std::size_t index, bool fails) {
  ModelExecutor& self = alive.at(executor);
  ModelExecutor::Task& task = self.tasks[index];
  Run run{*this, self, task};
  const PlanNode& last = task.plan->nodes[task.launch.node()];
  if (!task.rows) {
    task.rows = run.compute(last, task.launch.partition(), raw(last.id));
    return std::nullopt;
  }
  if (task.end.has_fetch_failure()) {
    ++tally_.fetch_failures;
  } else if (fails || task.cancelled) {
    task.end.set_failure("injected");
  } else {
    run.succeed(last, std::move(*task.rows));
  }
  wire::TaskEnd end = std::move(task.end);
  end.set_attempt(task.launch.attempt());
  self.tasks.erase(self.tasks.begin() + static_cast<std::ptrdiff_t>(index));
  return end;
}

}  // namespace iskra::test
