// The limit on the rate of output, and the copy that a process takes of its own.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "core/base/log.h"
#include "core/os/output_tap.h"
#include "core/os/process.h"

namespace iskra::detail {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;

constexpr LineThrottle::Clock::time_point kStart{1h};

std::string numbered_lines(int first, int end) {
  std::string lines;
  for (int number = first; number < end; ++number) lines += fmt::format("{:09}\n", number);
  return lines;
}

TEST(LineThrottle, PassesWholeLinesHoweverTheyAreCut) {
  LineThrottle throttle(1024);
  throttle.add("on");
  EXPECT_EQ(throttle.take(kStart), "");
  throttle.add("e\n\ntw");
  EXPECT_EQ(throttle.take(kStart), "one\n\n");
  throttle.add("o");
  EXPECT_EQ(throttle.take_rest(kStart), "two\n");
}

TEST(LineThrottle, BreaksALineThatNeverEnds) {
  LineThrottle throttle(1 << 20);
  throttle.add(std::string(LineThrottle::kLongestLine + 2, 'x'));
  EXPECT_EQ(throttle.take(kStart).size(), LineThrottle::kLongestLine);
  EXPECT_EQ(throttle.take_rest(kStart), "xxx\n");
}

TEST(LineThrottle, BreaksNoSecretAndLeavesItWithItsName) {
  for (const std::string filler : {"word ", "\"key\":1,"}) {
    for (const std::string secret :
         {"password=hunter2hunter2", "password = hunter2", "token: abcdef",
          "Authorization: Bearer abcdef", "--api-key abcdef"}) {
      for (std::size_t shift = 0; shift < secret.size() + filler.size(); ++shift) {
        std::string line(shift, 'x');
        while (line.size() + filler.size() < LineThrottle::kLongestLine - secret.size() + shift)
          line += filler;
        line += secret + " and so on";
        LineThrottle throttle(1 << 20);
        throttle.add(line);
        std::string passed = throttle.take_rest(kStart);
        ASSERT_NE(passed.find(secret), std::string::npos) << secret << " " << shift;
        std::erase(passed, '\n');
        ASSERT_TRUE(passed == line);
      }
    }
  }
}

TEST(LineThrottle, KeepsToItsRateAndAccountsForEveryLineOfAFlood) {
  constexpr int kRate = 20'000;
  constexpr int kSteps = 600;
  constexpr int kLinesInStep = 1000;
  LineThrottle throttle(kRate);
  std::string passed;
  for (int step = 0; step < kSteps; ++step) {
    throttle.add(numbered_lines(step * kLinesInStep, (step + 1) * kLinesInStep));
    passed += throttle.take(kStart + step * 100ms);
  }
  passed += throttle.take_rest(kStart + 60s);

  int next = 0;
  std::size_t bytes = 0;
  std::istringstream lines(passed);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('(')) {
      next += std::stoi(line.substr(1));
    } else {
      ASSERT_EQ(std::stoi(line), next++);
      bytes += line.size() + 1 + LineThrottle::kLineCost;
    }
  }
  EXPECT_EQ(next, kSteps * kLinesInStep);
  EXPECT_THAT(passed, EndsWith(numbered_lines(next - 10, next)));
  EXPECT_NEAR(bytes, (60 + LineThrottle::kBurst.count()) * kRate, kRate);
}

TEST(OutputTap, CopiesWhatTheProcessAndItsChildrenPrint) {
  std::string copy;
  {
    const OutputTap tap(1 << 20, [&](std::string_view lines) { copy += lines; });
    std::puts("the parent");
    EXPECT_EQ(reap(spawn({"sh", {"sh", "-c", "echo a child >&2"}})), "");
  }
  EXPECT_THAT(copy, testing::AllOf(HasSubstr("the parent\n"), HasSubstr("a child\n")));
}

TEST(OutputTap, HoldsNoneOfTheMemoryThatItsProcessHad) {
  constexpr std::size_t kBytes = std::size_t{64} << 20;
  const std::string large(kBytes, 'x');
  const OutputTap tap(1024, [](std::string_view /*lines*/) {});
  // Once both copiers have let go of the pages, this process no longer shares them.
  const auto shared_kibibytes = [] {
    std::ifstream totals("/proc/self/smaps_rollup");
    std::string word;
    while (totals >> word && word != "Shared_Dirty:") continue;
    std::size_t number = kBytes;
    totals >> number;
    return number;
  };
  const auto limit = LineThrottle::Clock::now() + 60s;
  while (shared_kibibytes() > kBytes / 2048 && LineThrottle::Clock::now() < limit)
    std::this_thread::yield();
  EXPECT_LE(shared_kibibytes(), kBytes / 2048);
  EXPECT_EQ(large.back(), 'x');
}

TEST(OutputTap, PassesOnEveryLineOfAKilledProcessInItsOrder) {
  Pipe output = make_pipe();
  const pid_t child = fork();
  if (child == 0) {
    dup2(output.writing.get(), STDOUT_FILENO);
    dup2(output.writing.get(), STDERR_FILENO);
    const OutputTap tap(1024, [](std::string_view /*lines*/) {});
    for (int number = 0; number < 20'000; ++number)
      dprintf(number % 2 == 0 ? STDOUT_FILENO : STDERR_FILENO, "%09d\n", number);
    (void)std::raise(SIGKILL);
  }
  output.writing = {};
  std::string seen;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(output.reading.get(), chunk.data(), chunk.size())) > 0;)
    seen.append(chunk.data(), count);
  EXPECT_THAT(reap(child), HasSubstr("signal 9"));
  EXPECT_TRUE(seen == numbered_lines(0, 20'000)) << seen.size();
}

TEST(Log, GivesBackWhatAnExecutorHasPrintedInEitherFormat) {
  std::string logged;
  const auto copy =
      std::make_shared<const LogCopy>([&](std::optional<int> executor, std::string_view lines) {
        logged += executor ? "" : lines;
      });
  add_log_copy(copy);
  for (const LogFormat format : {LogFormat::kJson, LogFormat::kText}) {
    set_log_format(format);
    logged.clear();
    log_executor_output(12, "[executor 1] \"text\"\n");
    logged.pop_back();
    EXPECT_EQ(executor_output_in(logged, 12), "[executor 1] \"text\"");
    EXPECT_EQ(executor_output_in(logged, 1), std::nullopt);
  }
}

}  // namespace
}  // namespace iskra::detail
