// shuffle_jobs SHAPE N: the jobs of bench/harness/shuffle.py. Each checks its own answer.
#include <iskra/iskra.h>

#include <cstring>
#include <functional>
#include <map>
#include <thread>

namespace {

using Number = std::int64_t;
using Pair = std::pair<Number, Number>;
using iskra::Context;

iskra::Rdd<Pair> ones(const Context& ctx, Number keys, int partitions) {
  return ctx.range(0, keys, 1, partitions).map([](Number key) { return Pair(key, 1); });
}

// N by N partitions, with 100 records in each.
bool width(const Context& ctx, int n) {
  return ones(ctx, 100 * Number{n}, n).reduce_by_key(std::plus<>{}, n).count() == 100 * Number{n};
}

// The second argument is a folder of N files, each of ten lines that no other has.
bool files(const Context& ctx, int n) {
  return ctx.text_file(ctx.args().at(2))
             .map([](const std::string& line) { return std::pair(line, 1); })
             .reduce_by_key(std::plus<>{})
             .count() == 10 * Number{n};
}

bool union_of(const Context& ctx, int n) {
  std::vector<iskra::Rdd<Pair>> all;
  all.reserve(n);
  for (int i = 0; i < n; ++i) all.push_back(ones(ctx, 10, 1));
  return ctx.union_all(all).count() == 10 * Number{n};
}

// Each round is cached and counted.
bool rounds(const Context& ctx, int n) {
  iskra::Rdd<Pair> state = ones(ctx, 1000, 4);
  for (int i = 0; i < n; ++i) {
    state = state.map([](Pair pair) { return Pair(pair.first + 1, pair.second); })
                .reduce_by_key(std::plus<>{}, 4)
                .cache();
    if (state.count() != 1000) return false;
  }
  return true;
}

// N threads run five jobs each.
bool threads(const Context& ctx, int n) {
  std::atomic<Number> total{0};
  std::vector<std::jthread> all;
  all.reserve(n);
  for (int i = 0; i < n; ++i) {
    all.emplace_back([&] {
      for (int job = 0; job < 5; ++job) {
        total += ones(ctx, 1000, 8).reduce_by_key(std::plus<>{}, 8).count();
      }
    });
  }
  all.clear();
  return total == 5000 * Number{n};
}

bool read_broadcast(const Context& ctx, Number mib, int tasks) {
  const auto value = ctx.broadcast(std::string(mib << 20, 'x'));
  return ctx.range(0, tasks, 1, tasks).map([value](Number) { return std::ssize(*value); }).sum() ==
         tasks * (mib << 20);
}

// N broadcasts of 10 MiB, each dropped before the next.
bool broadcasts(const Context& ctx, int n) {
  for (int i = 0; i < n; ++i) {
    if (!read_broadcast(ctx, 10, 4)) return false;
  }
  return true;
}

// Text of 91 letters that differs from key to key, and that compression cannot shorten.
std::string payload(Number key) {
  std::string text(91, ' ');
  auto bits = static_cast<std::uint64_t>(key);
  for (std::size_t at = 0; at + sizeof bits <= text.size(); at += sizeof bits) {
    bits = (bits ^ (bits >> 29)) * 0xbf58476d1ce4e5b9 + 1;
    const std::uint64_t letters = (bits & 0x1f1f1f1f1f1f1f1f) | 0x4040404040404040;
    std::memcpy(&text[at], &letters, sizeof letters);
  }
  return text;
}

// A gigabyte of records of 100 bytes, through a shuffle of N by N partitions.
bool gigabyte(const Context& ctx, int n) {
  constexpr Number kRecords = 10'000'000;
  return ctx.range(0, kRecords, 1, n)
             .map([](Number key) { return std::pair(key, payload(key)); })
             .partition_by(n)
             .count() == kRecords;
}

// A join of 8 million rows, of which N percent have one key. A map after it sleeps for a
// millisecond in every thousand rows, so that eight slots can be busy on any machine.
bool skew(const Context& ctx, int n) {
  constexpr Number kRows = 8'000'000;
  constexpr Number kKeys = 10'007;
  const auto rows = ctx.range(0, kRows, 1, 16).map([n](Number row) {
    return Pair(row % 100 < n ? 0 : row % kKeys, row);
  });
  const auto slow = [](const std::pair<Number, Pair>& joined) {
    if (joined.second.first % 1001 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return joined.first;
  };
  return rows.join(ones(ctx, kKeys, 2), 8).map(slow).count() == kRows;
}

// A join of 40 million rows with 100,000. The large side is the left if N is 0.
bool sides(const Context& ctx, int n) {
  constexpr Number kRows = 40'000'000;
  constexpr Number kKeys = 100'000;
  const auto large =
      ctx.range(0, kRows, 1, 8).map([](Number row) { return Pair(row % kKeys, row); });
  const auto small = ones(ctx, kKeys, 2);
  return (n == 0 ? large.join(small, 8) : small.join(large, 8)).count() == kRows;
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](Context& ctx) {
    const std::map<std::string, std::function<bool(const Context&, int)>> shapes{
        {"width", width},
        {"files", files},
        {"union", union_of},
        {"rounds", rounds},
        {"threads", threads},
        {"broadcast", [](const Context& context, int n) { return read_broadcast(context, n, 16); }},
        {"broadcasts", broadcasts},
        {"gigabyte", gigabyte},
        {"skew", skew},
        {"sides", sides}};
    return shapes.at(ctx.args().at(0))(ctx, iskra::parse<int>(ctx.args().at(1))) ? 0 : 1;
  });
}
