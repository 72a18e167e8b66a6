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

// Tasks wait at the gate until the file app.gate exists.
using Gate = iskra::Broadcast<std::string>;

Gate gate_of(const Context& ctx) { return ctx.broadcast(ctx.get_conf().get("app.gate").value()); }

void pass(const Gate& gate) {
  while (!std::filesystem::exists(gate.value()))
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

// Its last task waits at the gate.
void hold(const Context& ctx) {
  ctx.range(0, 6, 1, 6).foreach ([gate = gate_of(ctx)](std::int64_t n) {
    if (n == 5) pass(gate);
  });
}

// A hot key, whose few kilobytes wait at the gate.
void held_skew(const Context& ctx) {
  ctx.range(0, 4000, 1, 2)
      .map([](std::int64_t n) { return Entry{n % 10 == 0 ? n / 10 : 5, n}; })
      .partition_by(ByRemainder{})
      .foreach ([gate = gate_of(ctx)](const Entry& entry) {
        if (entry.first == 5) pass(gate);
      });
}

// A map stage of 20 cached partitions, whose last four wait at the gate.
void held_maps(const Context& ctx) {
  const auto rows = ctx.range(0, 2000, 1, 20).map([gate = gate_of(ctx)](std::int64_t n) {
    if (n >= 1600) pass(gate);
    return Entry{n, n};
  });
  rows.cache().set_name("rows");
  rows.partition_by(ByRemainder{}).count();
}

// Even data, of which some partitions of a stage read no shuffle.
void united(const Context& ctx) {
  const auto rows = entries(ctx, 0);
  rows.partition_by(2).union_with(rows).count();
}

// A join that holds its left side and splits a partition, after a stage whose tasks are packed.
void adapt(const Context& ctx) {
  const auto shops = ctx.range(0, 4096, 1, 200).map([](std::int64_t n) { return Entry{n, n}; });
  shops.join(entries(ctx, 70), kPartitions).count();
}

void totals(const Context& ctx) {
  const auto odd = ctx.long_accumulator();
  ctx.set_job_group("nightly");
  ctx.range(0, 1000, 1, 2)
      .filter([odd](std::int64_t n) {
        odd += n % 2;
        return n % 2 == 0;
      })
      .map([](std::int64_t n) { return Entry{n % 10, n}; })
      .reduce_by_key(std::plus<>{})
      .save_as_text_file("out");
  ctx.text_file("out").count();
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
        {"held_skew", held_skew},
        {"held_maps", held_maps},
        {"oversized", [](const Context& c) { entries(c, 95).group_by_key().count(); }},
        {"united", united},
        {"adapt", adapt},
        {"totals", totals},
        {"wait", wait}};
    for (const std::string& step : ctx.args()) steps.at(step)(ctx);
  });
}
