// Needs 10 GB of disk, so `make test-large` runs it, and CTest does not.
#include <gmock/gmock.h>
#include <iskra/iskra.h>
#include <sys/resource.h>

#include <algorithm>
#include <random>

#include "tests/support/context.h"

namespace iskra {
namespace {

constexpr std::int64_t kRecordBytes = std::int64_t{1} << 20;
constexpr std::int64_t kRecordsInBlock = 4200;
constexpr std::uint64_t kFourGiB = std::uint64_t{4} << 30;

// Random bytes, which the shuffle can neither pack nor compress.
std::string payload(std::int64_t number) {
  static const std::string kNoise = [] {
    std::string noise(kRecordBytes + (2 * kRecordsInBlock), '\0');
    std::ranges::generate(noise, std::minstd_rand{1});
    return noise;
  }();
  return kNoise.substr(number, kRecordBytes);
}

TEST(LargeBlock, OverFourGiBStreamsThroughExecutorsOf512MiB) {
  Context ctx = test::quiet_context("local-cluster[2,1,512]");
  const test::Recorder recorder(ctx);
  const auto count_intact = [](Records<std::pair<std::int64_t, std::string>>& records) {
    std::int64_t intact = 0;
    for (const auto& [number, text] : records)
      intact += number == intact && text == payload(number);
    return intact;
  };
  const auto shuffled =
      ctx.range(0, 2 * kRecordsInBlock, 1, 2)
          .map([](std::int64_t number) { return std::pair(number, payload(number)); })
          .partition_by(1);

  EXPECT_THAT(ctx.run_job(shuffled, count_intact), testing::ElementsAre(2 * kRecordsInBlock));

  const detail::TaskMetrics reducer = recorder.all<detail::TaskFinished>().back().metrics;
  EXPECT_GT(reducer.local_bytes, kFourGiB);
  EXPECT_GT(reducer.remote_bytes, kFourGiB);
  ctx.stop();
  rusage executors{};
  getrusage(RUSAGE_CHILDREN, &executors);
  EXPECT_LT(executors.ru_maxrss, 512 << 10);
}

}  // namespace
}  // namespace iskra
