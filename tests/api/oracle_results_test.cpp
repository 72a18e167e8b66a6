// The programs of spark_oracle/results.jsonl.
#include <limits>
#include <numeric>

#include "tests/api/common.h"
#include "tests/api/oracle.h"

namespace iskra::test {
namespace {

using Labelled = std::pair<Long, std::string>;
using Program = std::function<Json(Context& sc, const std::string& dir)>;
using Programs = std::map<std::string, Program>;

// A case whose program is an expression, or a block, on `sc` and `dir`.
#define BLOCK(id) \
  all[id] = []([[maybe_unused]] Context & sc, [[maybe_unused]] const std::string& dir) -> Json
#define CASE(id, ...) \
  BLOCK(id) { return json_of(__VA_ARGS__); }
#define TRY(...) attempt([&] { return json_of(__VA_ARGS__); })

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::plus<> kPlus;

Rdd<Long> longs(Context& sc, Longs values, int slices) {
  return sc.parallelize(std::move(values), slices);
}
Rdd<double> doubles(Context& sc, const std::vector<double>& values, int slices) {
  return sc.parallelize(values, slices);
}
Rdd<std::string> strings(Context& sc, const Strings& values, int slices) {
  return sc.parallelize(values, slices);
}
Rdd<Labelled> labelled(Context& sc, const std::vector<Labelled>& values, int slices) {
  return sc.parallelize(values, slices);
}
Rdd<Pair> self_keyed(Context& sc, Longs values, int slices) {
  return longs(sc, std::move(values), slices).key_by(Modulo{100});
}

template <class T>
Long local_size(const Rdd<T>& rdd) {
  return std::ranges::distance(rdd.to_local_iterator());
}

Json collecting_actions(const Rdd<Long>& r) {
  Longs iterated;
  for (const Long number : r.to_local_iterator()) iterated.push_back(number);
  return {{"collect", json_of(r.collect())},
          {"count", r.count()},
          {"take", json_of(r.take(2))},
          {"takeOrdered", json_of(r.take_ordered(2))},
          {"top", json_of(r.top(2))},
          {"takeSample", json_of(r.take_sample(true, 2, 1))},
          {"isEmpty", r.is_empty()},
          {"countByValue", json_of(r.count_by_value())},
          {"countApproxDistinct", r.count_approx_distinct()},
          {"toLocalIterator", json_of(iterated)},
          {"glom", json_of(r.glom().collect())}};
}

Json reducing_actions(const Rdd<Long>& r) {
  return {{"first", TRY(r.first())},
          {"reduce", TRY(r.reduce(kPlus))},
          {"treeReduce", TRY(r.tree_reduce(kPlus))},
          {"min", TRY(r.min())},
          {"max", TRY(r.max())},
          {"fold", TRY(r.fold(5, kPlus))},
          {"aggregate", TRY(r.aggregate(Long{5}, kPlus, kPlus))},
          {"treeAggregate", TRY(r.tree_aggregate(Long{5}, kPlus, kPlus))}};
}

Json numeric_actions(const Rdd<double>& r) {
  return {{"sum", TRY(r.sum())},
          {"mean", TRY(r.mean())},
          {"variance", TRY(r.variance())},
          {"stats", TRY(r.stats())},
          {"histogramEven", TRY(r.histogram(2))},
          {"histogramGiven", TRY(r.histogram({0.0, 1.0, 2.0}))}};
}

Json foreach_calls(Context& sc, const Rdd<Long>& r) {
  const LongAccumulator a = sc.long_accumulator();
  const LongAccumulator b = sc.long_accumulator();
  r.foreach ([a](Long) { a.add(1); });
  r.foreach_partition([b](Records<Long>&) { b.add(1); });
  return {{"foreach", a.sum()}, {"foreachPartition", b.sum()}};
}

void add_slices_and_empties(Programs& all) {
  CASE("slice-ten-into-three", numbers(sc, 0, 9, 3).glom().collect());
  CASE("slice-more-slices-than-items", strings(sc, {"a", "b", "c"}, 7).glom().collect());
  BLOCK("slice-ranges") {
    constexpr Long kMost = std::numeric_limits<int>::max();
    return tuple_of(sc.range(20, 0, -3, 4).glom().collect(),
                    sc.range(kMost - 4, kMost + 1, 1, 2).glom().collect(),
                    sc.range(0, 10, 4, 2).glom().collect());
  };
  CASE("slice-zero-slices", numbers(sc, 1, 3, 0).collect());
  BLOCK("no-partitions-collecting-actions") {
    Json result = collecting_actions(sc.empty_rdd<Long>());
    result["partitions"] = sc.empty_rdd<Long>().get_num_partitions();
    return result;
  };
  CASE("no-partitions-reducing-actions", reducing_actions(sc.empty_rdd<Long>()));
  BLOCK("no-partitions-pair-actions") {
    const auto r = sc.empty_rdd<Pair>();
    return {{"countByKey", TRY(r.count_by_key())},
            {"collectAsMap", TRY(r.collect_as_map())},
            {"lookup", TRY(r.lookup(1))},
            {"reduceByKeyLocally", TRY(r.reduce_by_key_locally(kPlus))},
            {"reduceByKey", TRY(r.reduce_by_key(kPlus).glom().collect())},
            {"sortByKey", TRY(r.sort_by_key().glom().collect())}};
  };
  CASE("no-partitions-numeric-actions", numeric_actions(sc.empty_rdd<double>()));
  CASE("empty-partitions-collecting-actions", collecting_actions(longs(sc, {}, 3)));
  CASE("empty-partitions-reducing-actions", reducing_actions(longs(sc, {}, 3)));
  CASE("empty-partitions-numeric-actions", numeric_actions(doubles(sc, {}, 3)));
  CASE("empty-foreach-calls",
       tuple_of(foreach_calls(sc, sc.empty_rdd<Long>()), foreach_calls(sc, longs(sc, {}, 3))));
}

void add_folds_and_joins(Programs& all) {
  BLOCK("fold-zero-per-partition") {
    const auto in = [&](int slices) { return numbers(sc, 1, 4, slices).fold(100, kPlus); };
    return tuple_of(in(1), in(2), in(6));
  };
  BLOCK("aggregate-zero-per-partition") {
    const auto add = [](Pair z, const std::string& s) {
      return Pair(z.first + 1, z.second + std::ssize(s));
    };
    const auto merge = [](Pair a, Pair b) { return Pair(a.first + b.first, a.second + b.second); };
    return json_of(strings(sc, {"a", "bb", "ccc"}, 3).aggregate(Pair(10, 1000), add, merge));
  };
  BLOCK("treeAggregate-zero-per-partition") {
    const auto in = [&](int slices) {
      return numbers(sc, 1, 16, slices).tree_aggregate(Long{1000}, kPlus, kPlus);
    };
    return tuple_of(in(1), in(4), in(16));
  };
  BLOCK("foldByKey-zero-per-key-and-partition") {
    const std::vector<std::pair<std::string, Long>> pairs{{"a", 1}, {"a", 2}, {"a", 3},
                                                          {"b", 4}, {"c", 5}, {"a", 6}};
    return json_of(sorted(sc.parallelize(pairs, 3).fold_by_key(100, kPlus).collect()));
  };
  CASE("join-duplicate-keys", sorted(labelled(sc, {{1, "a"}, {1, "b"}, {1, "a"}, {2, "c"}}, 2)
                                         .join(labelled(sc, {{1, "x"}, {1, "y"}, {3, "z"}}, 2))
                                         .collect()));
  CASE("left-outer-join-duplicate-keys",
       sorted(labelled(sc, {{1, "a"}, {1, "b"}, {2, "c"}, {2, "c"}}, 2)
                  .left_outer_join(labelled(sc, {{1, "x"}, {1, "y"}, {3, "z"}}, 2))
                  .collect()));
  CASE("right-outer-join-duplicate-keys",
       sorted(labelled(sc, {{1, "a"}, {1, "b"}, {2, "c"}}, 2)
                  .right_outer_join(labelled(sc, {{1, "x"}, {1, "y"}, {3, "z"}, {3, "w"}}, 2))
                  .collect()));
  CASE("full-outer-join-duplicate-keys",
       sorted(labelled(sc, {{1, "a"}, {1, "b"}, {2, "c"}, {2, "d"}}, 2)
                  .full_outer_join(labelled(sc, {{1, "x"}, {1, "x"}, {3, "z"}}, 3))
                  .collect()));
  CASE("subtractByKey-keeps-duplicates",
       sorted(labelled(sc, {{1, "a"}, {1, "a"}, {2, "b"}, {2, "c"}, {3, "d"}}, 2)
                  .subtract_by_key(
                      sc.parallelize(std::vector<std::pair<Long, double>>{{2, 0.5}, {9, 0.5}}, 3))
                  .collect()));
  BLOCK("subtract-and-intersection-duplicates") {
    const auto a = longs(sc, {1, 1, 2, 2, 2, 3}, 2);
    const auto b = longs(sc, {2, 2, 4}, 2);
    return tuple_of(sorted(a.subtract(b).collect()), sorted(a.intersection(b).collect()));
  };
  CASE("countByValue", strings(sc, {"b", "", "a", "b", "B", "", "b"}, 3).count_by_value());
  CASE("collectAsMap-duplicate-keys",
       labelled(sc, {{1, "a"}, {2, "b"}, {1, "c"}, {1, "d"}}, 3).collect_as_map());
}

struct ByTens {
  [[nodiscard]] int partitions() const { return 4; }
  int operator()(Long key) const { return static_cast<int>(key / 10); }
  bool operator==(const ByTens&) const = default;
};

void add_orders(Programs& all) {
  BLOCK("takeOrdered-and-top") {
    const auto r = longs(sc, {5, -1, 5, 3, 9, -1, 0}, 3);
    const auto both = [&](int n) { return tuple_of(r.take_ordered(n), r.top(n)); };
    return tuple_of(both(0), both(3), both(20));
  };
  BLOCK("negative-counts") {
    const auto r = numbers(sc, 1, 5, 2);
    return {{"take", TRY(r.take(-1))},
            {"takeSample", TRY(r.take_sample(false, -1, 1))},
            {"coalesce", TRY(r.coalesce(-1).count())},
            {"HashPartitioner", TRY(HashPartitioner(-1).partitions())}};
  };
  CASE("zipWithUniqueId-uneven",
       strings(sc, {"a", "b", "c", "d", "e", "f", "g"}, 3).zip_with_unique_id().glom().collect());
  CASE("zipWithIndex-empty-partitions", numbers(sc, 1, 12, 4)
                                            .filter([](Long x) { return x < 3 || x > 8; })
                                            .zip_with_index()
                                            .glom()
                                            .collect());
  CASE("zip-unequal-partition-counts", numbers(sc, 1, 6, 2).zip(numbers(sc, 1, 6, 3)).collect());
  CASE("zip-unequal-lengths", numbers(sc, 1, 4, 2).zip(numbers(sc, 1, 5, 2)).collect());
  CASE(
      "sortByKey-descending",
      self_keyed(sc, {4, 9, 1, 7, 3, 8, 2, 6, 5}, 3).sort_by_key(false, 3).keys().glom().collect());
  CASE("sortByKey-fewer-keys-than-partitions",
       self_keyed(sc, {2, 1, 2, 1, 2, 2}, 2).sort_by_key(true, 5).keys().glom().collect());
  CASE("repartitionAndSortWithinPartitions", self_keyed(sc, {15, 3, 22, 8, 11, 3, 29, 0}, 3)
                                                 .repartition_and_sort_within_partitions(ByTens{})
                                                 .keys()
                                                 .glom()
                                                 .collect());
  CASE("coalesce-groups", numbers(sc, 0, 9, 10).coalesce(4).glom().collect());
}

void add_doubles(Programs& all) {
  BLOCK("stats-basic") {
    const auto r = doubles(sc, {1.5, -2.0, 8.25, 4.0, 4.0, 11.0}, 3);
    return tuple_of(r.stats(), r.mean(), r.variance(), r.sample_stdev());
  };
  CASE("stats-one-value", doubles(sc, {3.5}, 2).stats());
  CASE("stats-large-offset", doubles(sc, {1 + 1e12, 2 + 1e12, 6 + 1e12, 11 + 1e12}, 2).stats());
  CASE("stats-with-nan", doubles(sc, {1.0, kNan, 3.0}, 1).stats());
  BLOCK("stats-with-infinity") {
    const auto r = doubles(sc, {1.0, kInfinity, 3.0}, 1);
    return tuple_of(r.stats(), r.sum());
  };
  CASE("histogram-even", doubles(sc, {0.0, 1.0, 2.5, 5.0, 7.4, 7.5, 10.0}, 3).histogram(4));
  CASE("histogram-even-all-equal", doubles(sc, {4.0, 4.0, 4.0}, 2).histogram(3));
  BLOCK("histogram-even-bad-input") {
    return {{"nan", TRY(doubles(sc, {1.0, kNan}, 1).histogram(2))},
            {"infinity", TRY(doubles(sc, {1.0, kInfinity}, 1).histogram(2))},
            {"zeroBuckets", TRY(doubles(sc, {1.0, 2.0}, 1).histogram(0))}};
  };
  BLOCK("histogram-given") {
    const auto r = doubles(sc, {-1.0, 0.0, 0.5, 1.0, 9.9, 10.0, 10.1, kNan, kInfinity}, 3);
    return {{"uneven", TRY(r.histogram({0.0, 1.0, 10.0}))},
            {"evenBuckets", TRY(r.histogram({0.0, 5.0, 10.0}, true))},
            {"oneEdge", TRY(r.histogram({0.0}))}};
  };
  BLOCK("histogram-given-negative-zero") {
    const auto r = doubles(sc, {-0.0}, 1);
    return {{"search", json_of(r.histogram({0.0, 1.0, 2.0}))},
            {"evenBuckets", json_of(r.histogram({0.0, 1.0, 2.0}, true))}};
  };
  BLOCK("doubles-ordering") {
    const auto r = doubles(sc, {0.0, kNan, -0.0, kInfinity, -1.0, -kInfinity}, 1);
    return {{"min", json_of(r.min())},
            {"max", json_of(r.max())},
            {"top", json_of(r.top(3))},
            {"takeOrdered", json_of(r.take_ordered(6))},
            {"sortBy", json_of(r.sort_by([](double x) { return x; }).collect())}};
  };
}

struct Counted {
  Long operator()(Long x) const {
    calls.add(1);
    return x;
  }
  LongAccumulator calls;
};

void fail_once_at_five(Long x) {
  if (x == 5 && TaskContext::get().attempt_number() == 0) throw std::runtime_error("boom");
}

void add_effects(Programs& all) {
  CASE("pipe-once-per-partition",
       strings(sc, {"a", "b\nc"}, 3).pipe({"wc", "-l"}).glom().collect());
  CASE("pipe-command-string-is-not-a-shell",
       longs(sc, {}, 1).pipe("echo 'a   b' $X", {{"X", "1"}}).collect());
  CASE("pipe-nonzero-exit", numbers(sc, 1, 3, 1).pipe({"sh", "-c", "cat; exit 3"}).collect());
  BLOCK("save-file-names") {
    strings(sc, {"a", "b"}, 3).save_as_text_file(dir + "/out");
    const auto cat = [&](const char* name) { return read_file(dir + "/out/" + name); };
    return tuple_of(names_in(dir + "/out"),
                    tuple_of(cat("part-00000"), cat("part-00001"), cat("part-00002")),
                    cat("_SUCCESS"));
  };
  BLOCK("save-gzip-file-names") {
    numbers(sc, 1, 4, 2).save_as_text_file(dir + "/out", Compression::kGzip);
    return json_of(names_in(dir + "/out"));
  };
  BLOCK("save-no-partitions") {
    sc.empty_rdd<std::string>().save_as_text_file(dir + "/out");
    return json_of(names_in(dir + "/out"));
  };
  BLOCK("save-into-existing-empty-folder") {
    numbers(sc, 1, 4, 2).save_as_text_file(dir);
    return {};
  };
  BLOCK("accumulator-recomputed-and-cached") {
    const Counted a{sc.long_accumulator()};
    const Counted b{sc.long_accumulator()};
    const auto plain = numbers(sc, 1, 6, 2).map(a);
    const auto cached = numbers(sc, 1, 6, 2).map(b).cache();
    for (int round = 0; round < 3; ++round) EXPECT_EQ(plain.count(), cached.count());
    return tuple_of(a.calls.sum(), b.calls.sum());
  };
  BLOCK("accumulator-retried-result-task") {
    const LongAccumulator a = sc.long_accumulator();
    numbers(sc, 1, 6, 2).foreach ([a](Long x) {
      a.add(x);
      fail_once_at_five(x);
    });
    return tuple_of(a.sum(), a.count());
  };
  BLOCK("accumulator-task-fails-every-attempt") {
    const LongAccumulator a = sc.long_accumulator();
    const Json outcome = attempt([&] {
      numbers(sc, 1, 3, 1).foreach ([a](Long x) {
        a.add(x);
        if (x == 3) throw std::runtime_error("boom");
      });
      return Json();
    });
    return tuple_of(outcome, a.sum());
  };
  BLOCK("accumulator-in-cached-parent-of-retried-task") {
    const Counted a{sc.long_accumulator()};
    const Long count = numbers(sc, 1, 6, 2)
                           .map(a)
                           .cache()
                           .map([](Long x) {
                             fail_once_at_five(x);
                             return x;
                           })
                           .count();
    return tuple_of(count, a.calls.sum());
  };
  BLOCK("maxResultSize-summed-over-tasks") {
    const auto r = numbers(sc, 1, 4, 4).map([](Long) { return std::string(400 << 10, '\0'); });
    return {{"count", TRY(r.count())},
            {"toLocalIterator", TRY(local_size(r))},
            {"collect", TRY(r.collect().size())}};
  };
  CASE("sortByKey-strings-utf16-order",
       strings(sc, {"b", "\uff5e", "\U0001f600", "B", "", "\u00e9", "ab"}, 2)
           .zip_with_unique_id()
           .sort_by_key(true, 1)
           .keys()
           .collect());
}

void drop_crc_files(Json& names) {
  std::erase_if(names.get_ref<Json::array_t&>(),
                [](const Json& name) { return name.get<std::string>().ends_with(".crc"); });
}

// Iskra's deliberate differences, each as the rule that turns Spark's result into Iskra's.
const std::map<std::string, void (*)(Json&)> kDifferences{
    {"save-file-names", [](Json& result) { drop_crc_files(result[0]); }},
    {"save-no-partitions", drop_crc_files},
    {"save-gzip-file-names", drop_crc_files},
    // Strings sort as bytes.
    {"sortByKey-strings-utf16-order", [](Json& result) { result = sorted(result.get<Strings>()); }},
    // The two zeros tie, so they keep their order, and fall into one bucket.
    {"histogram-given-negative-zero",
     [](Json& result) { result["search"] = result["evenBuckets"]; }},
    {"doubles-ordering",
     [](Json& result) {
       for (const char* name : {"takeOrdered", "sortBy"})
         std::swap(result[name][2], result[name][3]);
       result["top"][2] = "-0.0";
     }},
    // Each partition adds once, even if the attempt that cached it then failed.
    {"accumulator-in-cached-parent-of-retried-task", [](Json& result) { result[1] = result[0]; }},
};

const std::map<std::string, std::string> kExemptions{
    {"doubles-as-keys", "not portable"},
    {"hash-partitioner-negative-ints", "not portable"},
    {"hash-partitioner-strings-and-longs", "not portable"},
    {"repartition-placement", "not portable"},
    {"sample-with-seed", "not portable"},
};

Conf conf_of(const Json& recorded) {
  Conf conf;
  for (const auto& [key, value] : recorded.at("conf").items())
    conf.set("iskra" + key.substr(key.find('.')), value);
  return conf;
}

TEST(SparkOracle, Results) {
  Programs programs;
  for (const auto add :
       {add_slices_and_empties, add_folds_and_joins, add_orders, add_doubles, add_effects})
    add(programs);
  for (Json& recorded : recorded_cases("results.jsonl")) {
    const std::string id = recorded.at("id");
    SCOPED_TRACE(id);
    if (kExemptions.contains(id)) {
      EXPECT_EQ(kExemptions.at(id) == "not portable", !recorded.at("portable").get<bool>());
      continue;
    }
    const auto program = programs.extract(id);
    ASSERT_TRUE(program) << "the case has neither a program nor an exemption";
    if (kDifferences.contains(id)) kDifferences.at(id)(recorded.at("result"));
    const TempFolder folder;
    Context sc = quiet_context(recorded.at("master"), conf_of(recorded));
    const char* const outcome = recorded.contains("error") ? "error" : "result";
    expect_as_recorded(attempt([&] { return program.mapped()(sc, folder.path()); }),
                       Json::object({{outcome, recorded.at(outcome)}}));
  }
  EXPECT_TRUE(programs.empty()) << "a program has no recorded case";
}

}  // namespace
}  // namespace iskra::test
