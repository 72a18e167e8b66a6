// jobs FAULT [REMEDY]: a job that earns one of the UI's findings, or the same job with a remedy
// that the finding names. It prints the seconds that the job took. run.py has the list, and jobs.py
// has the same jobs in Python.
#include <iskra/iskra.h>

#include <iostream>
#include <map>
#include <numeric>
#include <thread>

namespace {

using iskra::Context;
using Long = std::int64_t;
using Entry = std::pair<Long, Long>;
using std::chrono::milliseconds;

constexpr int kPartitions = 8;
constexpr Long kKeys = 1000;

// Stands for a call to a service. Waiting shows what more slots gain, on a machine of any size.
constexpr auto kSlowStep = [](const auto& row) {
  std::this_thread::sleep_for(milliseconds(1));
  return row;
};

// Nine rows in ten have the key 0.
iskra::Rdd<Entry> hot_rows(const Context& ctx, Long rows) {
  return ctx.range(0, rows, 1, kPartitions).map([](Long n) {
    return Entry{n % 10 == 0 ? n / 10 % kKeys : 0, n};
  });
}

iskra::Rdd<Entry> each_key(const Context& ctx) {
  return ctx.range(0, kKeys, 1, 2).map([](Long n) { return Entry{n, n}; });
}

iskra::Rdd<Entry> filtered_if(bool wanted, const iskra::Rdd<Entry>& rows) {
  return wanted ? rows.filter([](const Entry& row) { return row.first != 0; }) : rows;
}

void skewed_join(const Context& ctx, const std::string& remedy) {
  const auto rows = hot_rows(ctx, 4000);
  const auto finish = [](const auto& joined) { joined.map(kSlowStep).count(); };
  if (remedy == "broadcast") return finish(rows.broadcast_join(each_key(ctx)));
  if (remedy == "salt") return finish(rows.join_salted(each_key(ctx), 16, kPartitions));
  finish(rows.join(each_key(ctx), kPartitions));
}

void skewed_groups(const Context& ctx, const std::string& remedy) {
  const auto rows = filtered_if(remedy == "filter", hot_rows(ctx, 20'000'000));
  if (remedy == "reduce") {
    rows.reduce_by_key(std::plus<>{}).collect();
  } else if (remedy == "aggregate") {
    rows.aggregate_by_key(Long{0}, std::plus<>{}, std::plus<>{}).collect();
  } else {
    rows.group_by_key()
        .map_values(
            [](const auto& all) { return std::accumulate(all.begin(), all.end(), Long{0}); })
        .collect();
  }
}

void skewed_sort(const Context& ctx, const std::string& remedy) {
  const auto rows = hot_rows(ctx, 4000);
  const auto sorted = remedy == "pair" ? rows.sort_by([](const Entry& row) { return row; })
                                       : rows.sort_by([](const Entry& row) { return row.first; });
  sorted.map(kSlowStep).count();
}

void skewed_partitions(const Context& ctx, const std::string& remedy) {
  const auto rows = filtered_if(remedy == "filter", hot_rows(ctx, 4000));
  (remedy == "repartition" ? rows.repartition(kPartitions) : rows.partition_by(kPartitions))
      .map(kSlowStep)
      .count();
}

void skewed_cogroup(const Context& ctx, const std::string& remedy) {
  filtered_if(remedy == "filter", hot_rows(ctx, 20'000'000)).cogroup(each_key(ctx)).count();
}

void large_partition(const Context& ctx, const std::string& remedy) {
  const auto rows =
      ctx.range(0, 48'000, 1, kPartitions).filter([](Long n) { return n < 6000 || n % 100 == 0; });
  (remedy == "repartition" ? rows.repartition(kPartitions) : rows).map(kSlowStep).count();
}

// One attempt is held up, as on a slow executor or by a call that hangs. Its remedies are settings.
void stalled_attempt(const Context& ctx, const std::string& /*remedy*/) {
  ctx.range(0, kPartitions, 1, kPartitions)
      .map([](Long n) {
        const iskra::TaskContext& task = iskra::TaskContext::get();
        const int waits = n == 0 && task.attempt_number() == 0 ? 700 : 20;
        for (int i = 0; i < waits && !task.is_interrupted(); ++i) {
          std::this_thread::sleep_for(milliseconds(10));
        }
        return n;
      })
      .count();
}

void spill(const Context& ctx, const std::string& remedy) {
  ctx.range(0, 20'000'000, 1, kPartitions)
      .map([](Long n) { return Entry{n * 7919 % 5'000'011, n}; })
      .group_by_key(remedy == "partitions" ? 64 : 2)
      .count();
}

void many_tasks(const Context& ctx, const std::string& remedy) {
  const auto rows = ctx.range(0, 100'000, 1, remedy == "partitions" ? kPartitions : 100'000);
  (remedy == "coalesce" ? rows.coalesce(kPartitions) : rows).foreach ([](Long /*n*/) {});
}

void few_tasks(const Context& ctx, const std::string& remedy) {
  const auto rows = ctx.range(0, 3000, 1, remedy == "partitions" ? kPartitions : 1);
  (remedy == "repartition" ? rows.repartition(kPartitions) : rows).map(kSlowStep).count();
}

void twice(const Context& ctx, const std::string& remedy) {
  const auto rows = ctx.range(0, 8000, 1, kPartitions).map(kSlowStep);
  if (remedy == "cache") rows.cache();
  if (remedy == "persist") rows.persist(iskra::StorageLevel::kMemoryAndDisk);
  rows.count();
  rows.collect();
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](Context& ctx) {
    const std::map<std::string, decltype(&twice)> faults{{"skewed_join", skewed_join},
                                                         {"skewed_groups", skewed_groups},
                                                         {"skewed_sort", skewed_sort},
                                                         {"skewed_partitions", skewed_partitions},
                                                         {"skewed_cogroup", skewed_cogroup},
                                                         {"large_partition", large_partition},
                                                         {"stalled_attempt", stalled_attempt},
                                                         {"spill", spill},
                                                         {"many_tasks", many_tasks},
                                                         {"few_tasks", few_tasks},
                                                         {"twice", twice}};
    const auto start = std::chrono::steady_clock::now();
    faults.at(ctx.args().at(0))(ctx, ctx.args().size() > 1 ? ctx.args().at(1) : "");
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()
              << '\n';
  });
}
