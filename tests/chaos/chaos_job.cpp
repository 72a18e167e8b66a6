// chaos_job OUTPUT: a job whose every row depends on every stage. It caches on disk, spills, sums
// doubles, and deals rows out at random, yet without faults it always gives the same bytes.
#include <iskra/iskra.h>

#include <numeric>
#include <random>

namespace {

using Entry = std::pair<std::int64_t, std::int64_t>;

constexpr std::int64_t kRows = 3'000'000;
constexpr std::int64_t kKeys = 50'021;

Entry with_random_key(std::int64_t number) {
  thread_local std::minstd_rand random(std::random_device{}());
  return {random() % 1000, number};
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const iskra::LongAccumulator made = ctx.long_accumulator();
    const auto numbers = ctx.range(0, kRows, 1, 9)
                             .map([made](std::int64_t number) {
                               if (number % 1000 == 0) made.add(1);
                               return number;
                             })
                             .persist(iskra::StorageLevel::kDiskOnly);
    const auto dealt =
        numbers.map(iskra::fn<with_random_key>)
            .partition_by(7)
            .map([](const Entry& entry) { return Entry(entry.second % kKeys, entry.second); })
            .reduce_by_key(std::plus<>{}, 5);
    const auto sampled =
        numbers
            .repartition(96)  // Enough for them to share tasks.
            .sample(false, 0.5, 1)
            .map([](std::int64_t number) {
              return std::pair(number % kKeys, 1 / (static_cast<double>(number) + 1));
            })
            .group_by_key(4)
            .map_values([](const std::vector<double>& all) {
              return std::accumulate(all.begin(), all.end(), 0.0);
            });
    dealt.join(sampled).repartition_and_sort_within_partitions(6).save_as_text_file(
        ctx.args().at(0));
    if (made.value() != kRows / 1000) throw std::logic_error("the accumulator is wrong");
  });
}
