// ui_job STEP...: runs the jobs that the steps name. `wait` prints a line and reads one.
#include <iskra/iskra.h>

#include <filesystem>
#include <iostream>
#include <map>
#include <thread>

namespace {

using iskra::Context;
using Entry = std::pair<std::int64_t, std::int64_t>;

constexpr int kPartitions = 8;

// Key k goes to partition k modulo 8.
struct ByRemainder {
  [[nodiscard]] int partitions() const { return kPartitions; }
  int operator()(std::int64_t key) const { return static_cast<int>(key % kPartitions); }
  bool operator==(const ByRemainder&) const = default;
};

// With `hot_percent` of the records under the key 5.
iskra::Rdd<Entry> entries(const Context& ctx, int hot_percent) {
  return ctx.range(0, 1'600'000, 1, kPartitions).map([hot_percent](std::int64_t n) {
    return Entry{n % 100 < hot_percent ? 5 : n % 4096, n};
  });
}

void group(const Context& ctx, int hot_percent) {
  entries(ctx, hot_percent).partition_by(ByRemainder{}).count();
}

void join(const Context& ctx) {
  const auto sales = entries(ctx, 70).partition_by(ByRemainder{}).cache();
  sales.set_name(ctx.get_conf().get("app.rdd").value_or("sales"));
  sales.count();
  const auto shops = ctx.range(0, 4096, 1, 2).map([](std::int64_t n) { return Entry{n, n % 7}; });
  sales.join(shops)
      .map([](const auto& row) { return Entry{row.second.second, row.second.first}; })
      .reduce_by_key(std::plus<>{})
      .collect();
}

void fail(const Context& ctx) {
  const auto message = ctx.broadcast(ctx.get_conf().get("app.message").value_or("bad row"));
  ctx.range(0, 4, 1, 4).foreach ([message](std::int64_t n) {
    if (n == 2) throw std::runtime_error(message.value());
  });
}

// Its last task runs until the file app.gate exists.
void hold(const Context& ctx) {
  const auto gate = ctx.broadcast(ctx.get_conf().get("app.gate").value());
  ctx.range(0, 6, 1, 6).foreach ([gate](std::int64_t n) {
    while (n == 5 && !std::filesystem::exists(gate.value()))
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  });
}

void twice(const Context& ctx, bool cached) {
  const auto slow = ctx.range(0, 2, 1, 2).map([](std::int64_t n) {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    return Entry{n, n};
  });
  if (cached) slow.cache();
  slow.count();
  slow.collect();
}

// A sort reads its input twice, and its user cannot be blamed for that.
void sort(const Context& ctx) {
  ctx.range(0, 2, 1, 2)
      .map([](std::int64_t n) {
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        return Entry{n, n};
      })
      .sort_by_key()
      .count();
}

void wait(const Context& ctx) {
  std::cout << ctx.ui_web_url().value_or("none") << ' ' << ctx.application_id() << '\n'
            << std::flush;
  std::cin.ignore();
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](Context& ctx) {
    const std::map<std::string, void (*)(const Context&)> steps{
        {"even", [](const Context& c) { group(c, 0); }},
        {"skewed", [](const Context& c) { group(c, 70); }},
        {"twice", [](const Context& c) { twice(c, false); }},
        {"cached", [](const Context& c) { twice(c, true); }},
        {"many", [](const Context& c) { c.range(0, 100'000, 1, 100'000).count(); }},
        {"spill", [](const Context& c) { entries(c, 0).sort_by_key(true, 1).count(); }},
        {"sort", sort},
        {"join", join},
        {"fail", fail},
        {"hold", hold},
        {"wait", wait}};
    for (const std::string& step : ctx.args()) steps.at(step)(ctx);
  });
}
