// saving_job FOLDER: shuffles, a checkpoint, and saves of every mode into FOLDER, each of which
// depends on all that came before. Without faults it always gives the same bytes, on any number of
// executors. It prints "done" at its end.
#include <iskra/iskra.h>

#include <iostream>
#include <random>

namespace {

using iskra::SaveMode;
using Entry = std::pair<std::int64_t, std::int64_t>;

struct Row {
  std::int64_t key;
  std::int64_t total;
  std::int64_t group;
};
ISKRA_RECORD(Row, key, total, group)

constexpr std::int64_t kRows = 2'000'000;
constexpr std::int64_t kKeys = 20'011;

Entry with_random_key(std::int64_t number) {
  thread_local std::minstd_rand random(std::random_device{}());
  return {random() % 1000, number};
}

iskra::Rdd<Row> rows_of(const iskra::Rdd<Entry>& totals, std::int64_t groups, std::int64_t more) {
  return totals.repartition_and_sort_within_partitions(3).map([=](const Entry& entry) {
    return Row{entry.first, entry.second + more, entry.first % groups};
  });
}

void run_saves(iskra::Context& ctx) {
  const std::string folder = ctx.args().at(0);
  const iskra::JsonOptions by_group{.partition_by = {"group"}};
  const iskra::LongAccumulator made = ctx.long_accumulator();
  const auto totals = ctx.range(0, kRows, 1, 9)
                          .map([made](std::int64_t number) {
                            if (number % 1000 == 0) made.add(1);
                            return with_random_key(number);
                          })
                          .partition_by(7)
                          .map([](const Entry& e) { return Entry(e.second % kKeys, e.second); })
                          .reduce_by_key(std::plus<>{}, 5);
  rows_of(totals, 1, 0).save_as_json_file(folder + "/new");

  // The table has rows before the job starts, which this count must see, and no others.
  const auto before = static_cast<std::int64_t>(ctx.json_file<Row>(folder + "/log").count());
  rows_of(totals, 2, before).save_as_json_file(folder + "/log", by_group, SaveMode::kAppend);

  const auto halved = ctx.json_file<Row>(folder + "/log")
                          .map([](const Row& row) { return Entry(row.key / 2, row.total); })
                          .reduce_by_key(std::plus<>{}, 4);
  halved.checkpoint();
  const auto keys = static_cast<std::int64_t>(halved.count());
  rows_of(halved, 3, keys).save_as_json_file(folder + "/table", by_group, SaveMode::kOverwrite);
  rows_of(halved, 2, made.value())
      .save_as_json_file(folder + "/table", by_group, SaveMode::kOverwritePartitions);
  if (made.value() != kRows / 1000) throw std::logic_error("the accumulator is wrong");
  std::cout << "done\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) { return iskra::run(argc, argv, run_saves); }
