#include "tests/simulation/model_executors.h"

#include <iskra/detail/record/key.h>

namespace iskra::test {

namespace wire = detail::wire;
using detail::PlanNode;
using detail::raw;

void Rows::add(const Rows& other) {
  versions.insert(other.versions.begin(), other.versions.end());
  weight = (weight + other.weight) % kWeightModulus;
}

// The weight travels as one more entry, whose RDD is -1.
std::string Rows::encode() const {
  std::vector entries(versions.begin(), versions.end());
  entries.push_back({-1, 0, static_cast<int>(weight)});
  return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(entries[0])};
}

Rows Rows::decode(std::string_view bytes) {
  Rows rows;
  for (std::array<int, 3> entry{}; !bytes.empty(); bytes.remove_prefix(sizeof(entry))) {
    bytes.copy(reinterpret_cast<char*>(entry.data()), sizeof(entry));
    if (entry[0] < 0) {
      rows.add({.weight = entry[2]});
    } else {
      rows.versions.insert(entry);
    }
  }
  return rows;
}

void ModelExecutor::locate(const wire::Locations& message) {
  Locations& known = locations[message.shuffle()];
  if (!message.is_change()) known.clear();
  std::set<int> peers{raw(detail::kSharedVolume)};
  for (const wire::Peer& peer : message.peers()) peers.insert(peer.id());
  for (int i = 0; i < message.maps_size(); ++i) {
    require(known.contains(message.maps(i)) == message.is_change(),
            "a change names a map output that the executor does not know");
    require(peers.contains(message.executors(i)), "a holder comes without its address");
    known[message.maps(i)] = {message.executors(i), message.attempts(i)};
  }
}

void ModelExecutor::receive_next(Tally& tally) {
  const wire::ToExecutor message = std::move(inbox.front());
  inbox.pop_front();
  if (message.has_plan()) {
    plans[message.plan().id()] =
        std::make_shared<detail::Plan>(detail::decode_plan(message.plan()));
  } else if (message.has_locations()) {
    wire::Locations where;
    where.ParseFromString(message.locations());
    locate(where);
    if (where.is_change()) ++tally.location_changes;
  } else if (message.has_launch()) {
    Task& task = tasks.emplace_back(Task{message.launch(), plans.at(message.launch().plan())});
    tally.held_left_sides += task.launch.held_left_size();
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
      *use.add_accumulators() = count_of(node, partition, rows);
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
    if (node.parents.empty()) {
      return {.weight = world.lineage_.expected_weight(raw(node.id), partition)};
    }
    Rows rows;
    std::vector<Weight> inputs;
    for (std::size_t edge = 0; edge < node.parents.size(); ++edge) {
      const PlanNode& parent = task.plan->nodes[node.parents[edge]];
      Rows input;
      if (node.is_shuffle(edge)) fetch(raw(parent.id), input);
      for_each_parent(node.definition->edges[edge], partition, parent.definition->partitions,
                      [&](int part) { input.add(open(parent, part, reader)); });
      inputs.push_back(input.weight);
      rows.add(input);
    }
    rows.weight = world.lineage_.weigh(raw(node.id), partition, inputs);
    return rows;
  }

  void fetch(int shuffle, Rows& rows) {
    if (end.has_fetch_failure()) return;
    if (!task.locations.contains(shuffle)) return end.mutable_fetch_failure()->set_map(-1);
    const wire::MapRange& piece = task.launch.piece();
    const bool is_limited = task.launch.has_piece() && piece.shuffle() == shuffle;
    for (const auto& [map, place] : task.locations.at(shuffle)) {
      if (is_limited && (map < piece.first() || map >= piece.end())) continue;
      const auto [holder, attempt] = place;
      if (const Rows* const output = world.find_output(holder, shuffle, attempt)) {
        rows.add(*output);
        continue;
      }
      wire::FetchFailure& failure = *end.mutable_fetch_failure();
      failure.set_shuffle(shuffle);
      failure.set_map(map);
      failure.set_attempt(attempt);
      failure.set_holder(holder);
      return;
    }
  }

  // Computes partitions in turn, until one cannot be read or the time slice happens to end.
  void read_input(const PlanNode& last) {
    for (const int partition : task.launch.partitions()) {
      task.rows.push_back(task.launch.is_empty() || task.launch.has_restore()
                              ? Rows()
                              : compute(last, partition, raw(last.id)));
      if (end.has_fetch_failure()) return;
      if (task.launch.time_slice_ms() != 0 && world.random_.below(5) == 0) return;
    }
  }

  void stamp(const PlanNode& node, int partition, Rows& rows, int& changes) {
    if (!world.lineage_.is_unstable(node.id)) return;
    const int version = world.runs_[{raw(node.id), partition}]++;
    if (version > 0) ++changes;
    rows.versions.insert({raw(node.id), partition, version});
  }

  static std::uint64_t checksum_of(const Rows& rows) { return detail::hash_bytes(rows.encode()); }

  [[nodiscard]] wire::AccumulatorUpdate count_of(const PlanNode& node, int partition,
                                                 const Rows& rows) const {
    wire::AccumulatorUpdate update;
    update.set_total(detail::encoded(
        Count({raw(node.id), partition, task.launch.piece().first()}, rows.weight)));
    return update;
  }

  void succeed(const PlanNode& last) {
    wire::Success& success = *end.mutable_success();
    for (auto& [place, block] : task.blocks) {
      auto& [use, content] = block;
      if (use.built()) self.cached[{place.first, place.second, use.block().checksum()}] = content;
      *success.add_blocks() = use;
    }
    const bool is_map_task = last.definition->writes_shuffle();
    Rows output;
    for (int i = 0; i < std::ssize(task.rows); ++i) {
      Rows& rows = task.rows[i];
      success.add_results(is_map_task ? "" : rows.encode());
      if (task.launch.is_empty()) continue;
      *success.add_accumulators() = count_of(last, task.launch.partitions(i), rows);
      stamp(last, task.launch.map() + i, rows, world.tally_.changed_outputs);
      output.add(rows);
    }
    if (success.results_size() < task.launch.partitions_size()) ++world.tally_.slices_ended_early;
    if (!is_map_task) return;
    success.set_checksum(checksum_of(output));
    for (int block = 0; block < last.definition->reduce_partitions; ++block) {
      const bool is_large = block == 0 && world.lineage_.is_skewed(raw(last.id));
      success.add_filled_blocks(block);
      success.add_block_bytes(task.rows.size() * (is_large ? 600'000 : 1));
    }
    if (!task.launch.copy_folder().empty()) keep_copy(output);
    publish(last, std::move(output));
  }

  void keep_copy(const Rows& output) {
    if (world.copying_can_fail && world.random_.below(8) == 0) return;
    require(world.copies.emplace(task.launch.attempt(), output).second, "two copies have one name");
    end.mutable_success()->mutable_copy()->set_attempt(task.launch.attempt());
  }

  void restore(const PlanNode& last) {
    const auto copy = world.copies.find(task.launch.restore().attempt());
    if (copy == world.copies.end()) {
      ++world.tally_.copies_unreadable;
      return end.set_failure("its copy is damaged");
    }
    ++world.tally_.outputs_restored;
    for (int i = 0; i < task.launch.partitions_size(); ++i) end.mutable_success()->add_results();
    publish(last, copy->second);
  }

  void publish(const PlanNode& last, Rows output) {
    MapOutputs& outputs = world.shared_volume_ ? world.shared_ : self.map_outputs;
    outputs[{raw(last.id), task.launch.attempt()}] = std::move(output);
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
  if (task.rows.empty()) {
    run.read_input(last);
    return std::nullopt;
  }
  task.end.set_last_started(static_cast<int>(task.rows.size()) - 1);
  if (task.end.has_fetch_failure()) {
    ++tally_.fetch_failures;
  } else if (fails || task.cancelled) {
    task.end.set_failure("injected");
    if (!task.cancelled && task.rows.size() > 1) ++tally_.failures_inside_tasks;
  } else if (task.launch.has_restore()) {
    run.restore(last);
  } else {
    run.succeed(last);
  }
  wire::TaskEnd end = std::move(task.end);
  end.set_attempt(task.launch.attempt());
  self.tasks.erase(self.tasks.begin() + static_cast<std::ptrdiff_t>(index));
  return end;
}

}  // namespace iskra::test
