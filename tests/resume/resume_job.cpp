// The program whose driver resume_test.py kills. resume_job.py is the same in Python.
//
//   resume_job totals INPUT OUTPUT CHECKPOINTS    two shuffles, a cache, a checkpoint and two saves
//   resume_job deal                               a shuffle that deals its records at random
//   resume_job number                             numbers the records of a reduction
//
// Each task appends a line such as "read 2" to the file $TRACE. The task of partition 3 that has
// the label $BLOCK creates $TRACE.blocked instead, and never ends. $SHIFT is captured, $FACTOR is
// broadcast, and with $FAIL the program throws at its end.
#include <iskra/iskra.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <numeric>
#include <random>

namespace {

using Visits = iskra::CollectionAccumulator<std::string>;
using Pair = std::pair<std::int64_t, std::int64_t>;
constexpr int kPartitions = 4;

std::string variable(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? otherwise : value;
}

template <class T>
iskra::Rdd<T> visited(const iskra::Rdd<T>& rdd, const char* label, Visits visits) {
  const auto visit = [visits](const std::string& name, int partition, iskra::Records<T>& records) {
    if (partition == kPartitions - 1 && name == variable("BLOCK")) {
      std::ofstream(variable("TRACE") + ".blocked").close();
      while (!iskra::TaskContext::get().is_interrupted()) usleep(1000);
      throw std::runtime_error("it was interrupted");
    }
    std::vector<T> all;
    for (T& record : records) all.push_back(record);
    const std::string line = name + " " + std::to_string(partition);
    std::ofstream(variable("TRACE"), std::ios::app) << line + "\n";
    visits.add("<" + line + ">");
    return all;
  };
  return rdd.map_partitions_with_index(iskra::bind(visit, label));
}

void run_totals(iskra::Context& ctx, Visits visits) {
  const std::string& output = ctx.args().at(2);
  ctx.set_checkpoint_dir(ctx.args().at(3));
  const auto shift = iskra::parse<std::int64_t>(variable("SHIFT", "0"));
  const auto factor = ctx.broadcast(iskra::parse<std::int64_t>(variable("FACTOR", "1")));
  const auto pairs = ctx.text_file(ctx.args().at(1), 1).map([shift, factor](std::string_view line) {
    const auto number = iskra::parse<std::int64_t>(line);
    return Pair(number % 20, number * *factor + shift);
  });
  const auto sums =
      visited(visited(pairs, "read", visits).reduce_by_key(std::plus<>{}, kPartitions), "sum",
              visits)
          .cache();
  std::cout << "keys " << visited(sums, "count", visits).count() << "\n";
  visited(sums, "first", visits).save_as_text_file(output + "/first");

  const auto kept = visited(sums, "keep", visits);
  kept.checkpoint();
  (void)kept.count();
  const auto regrouped = visited(kept, "regroup", visits)
                             .map([](const Pair& sum) { return Pair(sum.first % 7, sum.second); })
                             .reduce_by_key(std::plus<>{}, kPartitions);
  visited(regrouped, "second", visits).save_as_text_file(output + "/second");
}

void run_deal(iskra::Context& ctx, Visits visits) {
  std::vector<std::int64_t> expected(4000);
  std::iota(expected.begin(), expected.end(), 0);
  const auto dealt = ctx.parallelize(expected, kPartitions)
                         .map([](std::int64_t number) {
                           thread_local std::mt19937 random(std::random_device{}());
                           return Pair(random() % 64, number);
                         })
                         .partition_by(kPartitions);
  std::vector<std::int64_t> numbers = visited(dealt, "dealt", visits).values().collect();
  std::ranges::sort(numbers);
  std::cout << (numbers == expected ? "each number once" : "wrong numbers") << "\n";
}

void run_number(iskra::Context& ctx, Visits visits) {
  const auto pairs = ctx.range(0, 100, 1, kPartitions).map([](auto n) { return Pair(n % 20, n); });
  const auto sums = visited(pairs, "read", visits).reduce_by_key(std::plus<>{}, kPartitions);
  std::cout << "keys " << visited(sums, "number", visits).zip_with_unique_id().count() << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const Visits visits = ctx.collection_accumulator<std::string>();
    const std::string& name = ctx.args().at(0);
    if (name == "totals") run_totals(ctx, visits);
    if (name == "deal") run_deal(ctx, visits);
    if (name == "number") run_number(ctx, visits);
    if (!variable("FAIL").empty()) throw std::runtime_error("it was told to fail");
    std::cout << "parallelism " << ctx.default_parallelism() << "\nvisits ";
    for (const std::string& visit : visits.value()) std::cout << visit;
    std::cout << "\n";
  });
}
