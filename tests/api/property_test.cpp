// Random pipelines, compared with a sequential model. ISKRA_TEST_SEED=N runs one of them again.
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>
#include <set>

#include "tests/api/common.h"
#include "tests/runtime/faults.h"

namespace iskra::test {
namespace {

// Text keys make records own memory: most are too long for a string's own buffer.
using Key = std::string;
using Row = std::pair<Key, Long>;
using Rows = std::vector<Row>;
using Groups = std::map<Key, Longs>;
using Maybe = std::optional<Long>;

// An RDD, and the rows that it must have. Every operation's result is free of their order.
struct Data {
  Rdd<Row> rdd;
  Rows rows;
};

constexpr Long kPrime = 1'000'003;
constexpr auto kAdd = [](Long a, Long b) { return (a + b) % kPrime; };

Key key_of(Long number) {
  return (number % 3 == 0 ? "" : "a key that is on the heap ") + std::to_string(number);
}
Long total_of(const Longs& values) {
  return std::accumulate(values.begin(), values.end(), Long{0}, kAdd);
}
Long blend(Maybe a, Maybe b) { return (a.value_or(7) * 31 + b.value_or(11)) % kPrime; }

struct Blend {
  template <class A, class B>
  Long operator()(const std::pair<A, B>& sides) const {
    return blend(sides.first, sides.second);
  }
};

Groups groups_of(const Rows& rows) {
  Groups groups;
  for (const auto& [key, value] : rows) groups[key].push_back(value);
  return groups;
}

Rows totals_of(const Rows& rows) {
  Rows totals;
  for (const auto& [key, values] : groups_of(rows)) totals.emplace_back(key, total_of(values));
  return totals;
}

Rows joined(const Rows& left, const Rows& right, bool keeps_left, bool keeps_right) {
  const Groups lefts = groups_of(left);
  Groups rights = groups_of(right);
  Rows rows;
  for (const auto& [key, value] : left) {
    if (keeps_left && rights[key].empty()) rows.emplace_back(key, blend(value, {}));
    for (const Long other : rights[key]) rows.emplace_back(key, blend(value, other));
  }
  for (const auto& [key, value] : right) {
    if (keeps_right && !lefts.contains(key)) rows.emplace_back(key, blend({}, value));
  }
  return rows;
}

Rows kept(Rows rows, const std::function<bool(const Row&)>& keep) {
  std::erase_if(rows, std::not_fn(keep));
  return rows;
}

Rows unique(Rows rows) {
  rows = sorted(std::move(rows));
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

struct Shape {
  Long rows;
  Long keys;
  int most_partitions;
  bool loses_executors = false;  // A local checkpoint would not survive that.
};

class Pipelines {
 public:
  Pipelines(const Context& ctx, std::uint64_t seed, Shape shape)
      : ctx_(ctx), random_(seed), shape_(shape) {}

  Data source() {
    if (shape_.rows < 1000 && below(20) == 0) return {ctx_.empty_rdd<Row>().repartition(1), {}};
    Rows rows(shape_.rows < 1000 ? below(shape_.rows) : shape_.rows);
    for (Row& row : rows) row = {key_of(below(shape_.keys)), below(5)};
    return {ctx_.parallelize(rows, partitions()), rows};
  }

  // Any kind of join, written either way round, of a small side and one with a hot key.
  Data skewed_join() {
    Rows large(shape_.rows);
    for (Row& row : large) row = {key_of(below(3) == 0 ? below(shape_.keys) : 1), below(5)};
    Rows small;
    for (Long key = 1; key < shape_.keys * 2; key += 2) small.emplace_back(key_of(key), below(5));
    const Data a{ctx_.parallelize(large, 1 + partitions()), large};
    const Data b{ctx_.parallelize(small, partitions()), small};
    return below(2) == 0 ? combined(a, b, below(4), 8) : combined(b, a, below(4), 8);
  }

  // Any operations of one input, one after another.
  Data extend(Data data, int steps) {
    while (steps-- > 0) {
      const Long kind = below(3);
      data = kind == 0   ? narrow(data, below(kNarrow))
             : kind == 1 ? shuffled(data, below(kShuffled))
                         : stored(data);
    }
    return data;
  }

  // Each step reads any of the earlier ones, so that lineages fork and meet again.
  Data build(int steps) {
    std::vector<Data> made{source(), source()};
    while (steps-- > 0) {
      const Data& a = below(4) == 0 ? made[below(std::ssize(made))] : made.back();
      const Data& b = made[below(std::ssize(made))];
      const Long kind = below(4);
      Data next = kind == 0   ? narrow(a, below(kNarrow))
                  : kind == 1 ? shuffled(a, below(kShuffled))
                  : kind == 2 ? combined(a, b, below(kCombined))
                              : stored(a);
      if (std::ssize(next.rows) <= 4 * shape_.rows &&
          next.rdd.partitions() <= std::max(40, 3 * shape_.most_partitions)) {
        made.push_back(std::move(next));
      }
    }
    return made.back();
  }

  static constexpr int kNarrow = 8;
  Data narrow(const Data& in, Long choice) {
    const Long n = 1 + below(shape_.keys);
    const auto rekey = [n](const Row& row) {
      return Row(key_of((std::ssize(row.first) + row.first.back() * row.second) % n), row.second);
    };
    const auto is_kept = [n](const Row& row) {
      return (row.first.back() + row.second + n) % 4 != 0;
    };
    const auto repeat = [](Long value) { return Longs(value % 3, value + 1); };
    const auto copy = [](Records<Row>& all) -> Generator<Row> {
      for (Row& row : all) co_yield std::move(row);
    };
    Rows rows;
    switch (choice) {
      case 0:
        for (const Row& row : in.rows) rows.push_back(rekey(row));
        return {in.rdd.map(rekey), rows};
      case 1:
        return {in.rdd.filter(is_kept), kept(in.rows, is_kept)};
      case 2:
        for (const auto& [key, value] : in.rows) {
          for (const Long copy : repeat(value)) rows.emplace_back(key, copy);
        }
        return {in.rdd.flat_map_values(repeat), rows};
      case 3:
        return {in.rdd.coalesce(partitions()), in.rows};
      case 4:
        return {in.rdd.glom().flat_map([](const Rows& all) { return std::span(all); }), in.rows};
      case 5:
        return {in.rdd.map_partitions(copy, true), in.rows};
      case 6:
        return {in.rdd.zip_with_index().keys(), in.rows};
      default:
        return {in.rdd.filter_by_range("2", key_of(n)), kept(in.rows, [&](const Row& row) {
                  return row.first >= "2" && row.first <= key_of(n);
                })};
    }
  }

  static constexpr int kShuffled = 13;
  static constexpr int kReduce = 0;
  static constexpr int kGroup = 1;
  static constexpr int kSort = 2;
  Data shuffled(const Data& in, Long choice) {
    switch (choice) {
      case kReduce:
        return {in.rdd.reduce_by_key(kAdd, partitioning(in)), totals_of(in.rows)};
      case kGroup:
        return {in.rdd.group_by_key(partitioning(in)).map_values(fn<total_of>), totals_of(in.rows)};
      case kSort:
        return {sort(in), in.rows};
      case 3:
        return {in.rdd.fold_by_key(0, partitioning(in), kAdd), totals_of(in.rows)};
      case 4:
        return {in.rdd.reduce_by_key_salted(kAdd, 3, partitioning(in)), totals_of(in.rows)};
      case 5:
        return {in.rdd.combine_by_key(detail::Identity{}, kAdd, kAdd, partitioning(in), false),
                totals_of(in.rows)};
      case 6:
        return {in.rdd.partition_by(partitioning(in)), in.rows};
      case 7:
        return {in.rdd.partition_by(RandomPartitioner(partitions(), random_())), in.rows};
      case 8:
        return {in.rdd.repartition(partitions()), in.rows};
      case 9:
        return {in.rdd.repartition_and_sort_within_partitions(partitioning(in)), in.rows};
      case 10:
        return {in.rdd.aggregate_by_key(Long{0}, partitioning(in), kAdd, kAdd), totals_of(in.rows)};
      case 11:
        return {in.rdd.sort_by(fn<&Row::second>, false, partitions()), in.rows};
      default:
        return {in.rdd.distinct(below(2) == 0 ? std::nullopt : std::optional(partitions())),
                unique(in.rows)};
    }
  }

  static constexpr int kCombined = 10;
  Data combined(const Data& a, const Data& b, Long choice) {
    return combined(a, b, choice, partitioning(b));
  }
  Data combined(const Data& a, const Data& b, Long choice, const Partitioning<Key>& by) {
    const std::set<Row> others(b.rows.begin(), b.rows.end());
    const auto in_b = [&](const Row& row) { return others.contains(row); };
    switch (choice) {
      case 0:
        return {a.rdd.join(b.rdd, by).map_values(Blend{}), joined(a.rows, b.rows, false, false)};
      case 1:
        return {a.rdd.left_outer_join(b.rdd, by).map_values(Blend{}),
                joined(a.rows, b.rows, true, false)};
      case 2:
        return {a.rdd.right_outer_join(b.rdd, by).map_values(Blend{}),
                joined(a.rows, b.rows, false, true)};
      case 3:
        return {a.rdd.full_outer_join(b.rdd, by).map_values(Blend{}),
                joined(a.rows, b.rows, true, true)};
      case 4:
        return {a.rdd.join_salted(b.rdd, 2, partitions()).map_values(Blend{}),
                joined(a.rows, b.rows, false, false)};
      case 5:
        return cogrouped(a, b, by);
      case 6:
        return {a.rdd.subtract_by_key(b.rdd, by),
                kept(a.rows, [keys = groups_of(b.rows)](const Row& row) {
                  return !keys.contains(row.first);
                })};
      case 7:
        return {a.rdd.subtract(b.rdd, partitions()), kept(a.rows, std::not_fn(in_b))};
      case 8:
        return {a.rdd.intersection(b.rdd, partitions()), unique(kept(a.rows, in_b))};
      default:
        Rows rows = a.rows;
        rows.insert(rows.end(), b.rows.begin(), b.rows.end());
        return {a.rdd.union_with(b.rdd), rows};
    }
  }

 private:
  Long below(Long limit) { return static_cast<Long>(random_() % limit); }
  int partitions() { return static_cast<int>(1 + below(shape_.most_partitions)); }

  Partitioning<Key> partitioning(const Data& like) {
    const Long choice = below(4);
    if (choice == 0) return {};
    if (choice == 1) return like.rdd.range_partitioner(partitions());
    return partitions();
  }

  Rdd<Row> sort(const Data& in) {
    const bool ascending = below(2) == 0;
    const Rdd<Row> rdd = in.rdd.sort_by_key(ascending, partitions());
    Rows rows = rdd.collect();
    if (!ascending) std::ranges::reverse(rows);
    EXPECT_TRUE(std::ranges::is_sorted(rows, {}, &Row::first));
    return rdd;
  }

  static Data cogrouped(const Data& a, const Data& b, const Partitioning<Key>& by) {
    const auto totals = [](const std::pair<Longs, Longs>& sides) {
      return blend(total_of(sides.first) + std::ssize(sides.first),
                   total_of(sides.second) + std::ssize(sides.second));
    };
    std::map<Key, std::pair<Longs, Longs>> sides;
    for (const auto& [key, value] : a.rows) sides[key].first.push_back(value);
    for (const auto& [key, value] : b.rows) sides[key].second.push_back(value);
    Rows rows;
    for (const auto& [key, both] : sides) rows.emplace_back(key, totals(both));
    return {a.rdd.cogroup(b.rdd, by).map_values(totals), rows};
  }

  Data stored(const Data& in) {
    const Long choice = below(shape_.loses_executors ? 4 : 5);
    if (choice == 3) in.rdd.checkpoint();
    if (choice == 4) in.rdd.local_checkpoint();
    if (choice < 3 && in.rdd.get_storage_level() == StorageLevel::kNone)
      in.rdd.persist(static_cast<StorageLevel>(1 + choice));
    // `take` leaves only some of the partitions stored.
    if (below(2) == 0) {
      EXPECT_EQ(in.rdd.take(1).empty(), in.rows.empty());
    }
    return in;
  }

  const Context& ctx_;
  std::mt19937_64 random_;
  Shape shape_;
};

void expect_as_modelled(const Data& data) {
  const Rows rows = data.rdd.collect();
  EXPECT_TRUE(sorted(rows) == sorted(data.rows))
      << rows.size() << " rows, and the model has " << data.rows.size() << "\n"
      << data.rdd.to_debug_string();
  EXPECT_TRUE(data.rdd.collect() == rows) << "a second action gave another order";
  if (const auto partitioner = data.rdd.partitioner()) {
    int index = 0;
    for (const Rows& partition : data.rdd.glom().collect()) {
      EXPECT_TRUE(std::ranges::all_of(
          partition, [&](const Row& row) { return (*partitioner)(row.first) == index; }))
          << "a key is not where the partitioner says\n"
          << data.rdd.to_debug_string();
      ++index;
    }
  }
}

std::uint64_t spilled_bytes(const Recorder& recorder) {
  std::uint64_t total = 0;
  for (const auto& task : recorder.all<detail::TaskFinished>()) total += task.metrics.spilled_bytes;
  return total;
}

bool has_chosen(const Recorder& recorder, std::string_view choice) {
  return std::ranges::any_of(recorder.all<detail::TasksPlanned>(), [&](const auto& planned) {
    return planned.choices.find(choice) != std::string::npos;
  });
}

// The parameter says whether executors are processes.
class Property : public ::testing::TestWithParam<bool> {
 protected:
  Context context() { return start(GetParam() ? "local-cluster[2,2,256]" : "local[2]", {}); }

  // A process takes its memory from the master, so there many slots share the least allowed.
  Context tight_context() {
    if (GetParam()) return start("local-cluster[2,16,32]", {});
    return start("local[2]", Conf().set("iskra.executor.memory", "1m"));
  }

  static void check_pipelines(const Context& ctx, Long count, Shape shape, int steps) {
    const char* const chosen = std::getenv("ISKRA_TEST_SEED");
    for (const Long seed : chosen != nullptr ? Longs{parse<Long>(chosen)} : numbers(1, count)) {
      SCOPED_TRACE("ISKRA_TEST_SEED=" + std::to_string(seed));
      ASSERT_NO_THROW(expect_as_modelled(Pipelines(ctx, seed, shape).build(steps)));
      if (HasFailure()) return;
    }
  }

  // On processes, an executor dies between two actions, so the second computes a part of each stage
  // again, by what was chosen for the first.
  static void check_through_a_loss(const Context& ctx, const Data& data) {
    const Rows rows = data.rdd.collect();
    if (GetParam()) {
      const Recorder recorder(ctx);
      end_executors(recorder, {executor_processes(ctx).begin()->second}, SIGKILL);
    }
    EXPECT_TRUE(data.rdd.collect() == rows) << data.rdd.to_debug_string();
    expect_as_modelled(data);
  }

 private:
  Context start(const std::string& master, Conf conf) {
    conf.set("iskra.checkpoint.dir", folder_.path()).set("iskra.locality.wait", "0");
    return quiet_context(master, conf.set("iskra.executor.maxNumFailures", "100"));
  }

  TempFolder folder_;
};

constexpr Shape kSpilling{.rows = 20'000, .keys = 20'000, .most_partitions = 2};

TEST_P(Property, RandomPipelinesAgreeWithTheModel) {
  check_pipelines(context(), 150, {.rows = 60, .keys = 20, .most_partitions = 5}, 10);
}

TEST_P(Property, RandomPipelinesAgreeWithTheModelInLittleMemory) {
  const Context ctx = tight_context();
  const Recorder recorder(ctx);
  check_pipelines(ctx, 4, kSpilling, 5);
  EXPECT_GT(spilled_bytes(recorder), 0U);
}

TEST_P(Property, PackedTasksAgreeWithTheModelThroughLosses) {
  const Context ctx = context();
  const Recorder recorder(ctx);
  const Shape wide{.rows = 600, .keys = 200, .most_partitions = 200, .loses_executors = true};
  for (const Long seed : numbers(1, 10)) {
    SCOPED_TRACE(seed);
    check_through_a_loss(ctx, Pipelines(ctx, seed, wide).build(6));
  }
  EXPECT_TRUE(has_chosen(recorder, "are packed"));
}

TEST_P(Property, SplitJoinsAgreeWithTheModelThroughLosses) {
  const Context ctx = context();
  const Recorder recorder(ctx);
  const Shape hot{.rows = 80'000, .keys = 500, .most_partitions = 9, .loses_executors = true};
  for (const Long seed : numbers(1, 8)) {
    SCOPED_TRACE(seed);
    Pipelines pipelines(ctx, seed, hot);
    check_through_a_loss(ctx, pipelines.extend(pipelines.skewed_join(), 2));
  }
  EXPECT_TRUE(has_chosen(recorder, "is split over"));
  EXPECT_TRUE(has_chosen(recorder, "holds its left side"));
}

TEST_P(Property, EveryTableSpillsAndAgreesWithTheModel) {
  const Context ctx = tight_context();
  Recorder recorder(ctx);
  Pipelines pipelines(ctx, 1, kSpilling);
  const Data a = pipelines.source();
  const Data b = pipelines.source();
  const auto check = [&](const Data& data) {
    recorder.clear();
    EXPECT_TRUE(sorted(data.rdd.collect()) == sorted(data.rows)) << data.rdd.to_debug_string();
    EXPECT_GT(spilled_bytes(recorder), 0U) << data.rdd.to_debug_string();
  };
  for (const int choice : {Pipelines::kReduce, Pipelines::kGroup, Pipelines::kSort})
    check(pipelines.shuffled(a, choice));
  for (int choice = 0; choice + 1 < Pipelines::kCombined; ++choice)
    check(pipelines.combined(a, b, choice));
}

TEST_P(Property, TwoRunsGiveTheSameBitsForSumsOfDoubles) {
  const auto run = [&] {
    const Context ctx = tight_context();
    // Magnitudes so far apart that any other order of additions shows.
    const auto terms = ctx.range(0, 120'000, 1, 7).map([](Long n) {
      return std::pair(n % 30'011,
                       std::ldexp(std::sin(static_cast<double>(n)), static_cast<int>(n % 37)));
    });
    const auto sums = terms.repartition(5).reduce_by_key(std::plus<>{}, 2).values();
    std::vector<double> results = sums.collect();
    results.insert(results.end(),
                   {sums.sum(), sums.variance(), terms.values().tree_reduce(std::plus<>{})});
    return detail::encoded(results);
  };
  EXPECT_TRUE(run() == run());
}

INSTANTIATE_TEST_SUITE_P(Threads, Property, ::testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Processes, Property, ::testing::Values(true));

}  // namespace
}  // namespace iskra::test
