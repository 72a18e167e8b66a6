// A program with globals, whose main parses its flags strictly and removes them from argv:
//
//   globals_job [--least N] [--directory FOLDER] [--once|--always FOLDER] SCRIPT [ARGUMENTS...]
//
// --once makes a new folder in the driver alone, and --always in every process. The scripts are
// listed at the end. Most print how many of the numbers below 100 are at least 90.
#include <getopt.h>
#include <iskra/iskra.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

using Number = std::int64_t;

// What scripts change in ways that a job must be refused for.
Number g_least = 0;
Number g_with_first_value = 5;
std::atomic<Number> g_counter{0};
std::vector<Number> g_list;
std::array<char, 8 << 20> g_large;
inline std::string g_inline_text = "first";

namespace config {
struct Limits {
  static inline Number least = 0;
};
Number& setting() {
  static Number value = 0;
  return value;
}
}  // namespace config

namespace {

std::string g_text = "one";
std::vector<std::string> g_arguments;
const bool kWasExecutorEarly = iskra::is_executor();

std::mutex g_mutex;
std::shared_mutex g_shared_mutex;
std::once_flag g_once;
std::vector<Number> g_filled_once;
std::array<Number, 100> g_filled_by_static;
thread_local Number t_calls = 0;

int g_jobs_run = 0;
ISKRA_PER_PROCESS(g_jobs_run);
std::map<Number, Number> g_cache;
ISKRA_PER_PROCESS(g_cache);
int g_statistic_of_library = 0;
ISKRA_PER_PROCESS("*_of_library");

struct {
  std::mutex mutex;
  int declared = 0;
  int watched = 0;
} g_state;
ISKRA_PER_PROCESS(g_state.declared);

iskra::Rdd<Number> numbers(iskra::Context& ctx) { return ctx.range(0, 100, 1, 8); }

template <class Predicate>
void print_count(iskra::Context& ctx, Predicate predicate) {
  const Number count = numbers(ctx).filter(predicate).count();
  std::cout << count << '\n';
}

void print_high(iskra::Context& ctx) {
  print_count(ctx, [](Number number) { return number >= 90; });
}

void print_least(iskra::Context& ctx) {
  print_count(ctx, [](Number number) { return number >= g_least; });
}

// What tasks see of the way in which their process was started.
void print_start(iskra::Context& ctx) {
  const auto describe = [](Number) {
    std::string text = std::filesystem::current_path().filename();
    for (const std::string& argument : g_arguments) text += "[" + argument + "]";
    return text;
  };
  for (const std::string& text : numbers(ctx).map(describe).distinct().collect())
    std::cout << text << '\n';
}

void print_roles(iskra::Context& ctx) {
  std::cout << kWasExecutorEarly << iskra::is_executor() << '\n';
  print_count(ctx, [](Number) { return kWasExecutorEarly && iskra::is_executor(); });
}

void set_every_kind(iskra::Context& ctx) {
  g_with_first_value = 0;
  g_list.push_back(1);
  g_large.back() = 1;
  g_inline_text = "second";
  g_text = "two";
  config::Limits::least = 90;
  config::setting() = 90;
  g_state.watched = 1;
  print_count(ctx, [](Number number) {
    return number >= g_with_first_value + g_state.watched + config::setting();
  });
}

void count_in_tasks(iskra::Context& ctx) {
  numbers(ctx).foreach ([](Number) { ++g_counter; });
  std::cout << g_counter << '\n';
}

// The job begins with the first value, and its task waits until the driver has set another.
void set_during_save(iskra::Context& ctx) {
  const auto wait_for = [](const char* name) {
    while (!std::filesystem::exists(name)) std::this_thread::yield();
  };
  const std::jthread setter([&] {
    wait_for("started");
    std::atomic_ref(g_least).store(90);
    std::ofstream("set").put('\n');
  });
  ctx.range(0, 1, 1, 1)
      .map([wait_for](Number) {
        std::ofstream("started").put('\n');
        wait_for("set");
        return std::atomic_ref(g_least).load();
      })
      .save_as_text_file("out");
}

void set_and_restore(iskra::Context& ctx) {
  g_least = 1;
  g_text = "a longer text";
  try {
    print_least(ctx);
  } catch (const iskra::JobError&) {
    g_least = 0;
    g_text = "one";
  }
  print_high(ctx);
  g_least = 2;  // No job follows.
}

bool is_high_by_lazy_tables(Number number) {
  std::call_once(g_once, [] {
    for (Number each = 0; each < 100; ++each) g_filled_once.push_back(each);
  });
  [[maybe_unused]] static const bool is_filled = [] {
    g_filled_by_static.fill(90);
    return true;
  }();
  static std::map<Number, Number> memo;
  const std::lock_guard lock(g_mutex);
  memo[number] = g_filled_once.at(number);
  ++t_calls;
  return memo[number] >= g_filled_by_static.at(number);
}

void use_lazy_tables(iskra::Context& ctx) {
  if (ctx.args().size() > 1) is_high_by_lazy_tables(0);
  print_count(ctx, iskra::fn<is_high_by_lazy_tables>);
  print_count(ctx, iskra::fn<is_high_by_lazy_tables>);
}

bool is_high_by_own_static(Number number) {
  static Number least = 0;
  const std::unique_lock lock(g_shared_mutex);
  if (least == 0) least = 90;
  return number >= least;
}

void use_own_static(iskra::Context& ctx) {
  print_count(ctx, iskra::fn<is_high_by_own_static>);
  print_count(ctx, iskra::fn<is_high_by_own_static>);
}

// Each function keeps a reference to its broadcast in another way. Between its two jobs, others
// load broadcasts of the same size, which would get the memory of one that has been freed.
void keep_broadcasts_in_statics(iskra::Context& ctx) {
  using Table = std::vector<Number>;
  const auto run_twice = [&](auto least_in) {
    const auto table = ctx.broadcast(Table(1000, 90));
    const auto is_high = [=](Number number) { return number >= least_in(table); };
    print_count(ctx, is_high);
    for (int round = 0; round < 3; ++round) {
      const auto other = ctx.broadcast(Table(1000, 0));
      ctx.range(0, 8, 1, 8).filter([=](Number) { return other->empty(); }).count();
    }
    print_count(ctx, is_high);
  };
  run_twice([](iskra::Broadcast<Table> table) {
    static const Table& first_seen = *table;
    return first_seen.front();
  });
  run_twice([](iskra::Broadcast<Table> table) {
    static std::atomic<const Number*> kept = nullptr;
    if (kept == nullptr) kept = table->data();
    return *kept;
  });
}

void hold_locks_and_use_libraries(iskra::Context& ctx) {
  const std::scoped_lock locks(g_mutex, g_state.mutex);
  const std::shared_lock reading(g_shared_mutex);
  std::cout.precision(3);
  optind = 1;
  print_high(ctx);
}

void change_declared(iskra::Context& ctx) {
  static int calls = 0;
  ISKRA_PER_PROCESS(calls);
  g_jobs_run = g_statistic_of_library = g_state.declared = ++calls;
  print_count(ctx, [](Number number) {
    const std::lock_guard lock(g_mutex);
    return g_cache.try_emplace(number, number).first->second >= 90;
  });
}

void set_between_contexts(iskra::Context& ctx) {
  print_least(ctx);
  ctx.stop();
  iskra::Context second{iskra::Conf()};
  print_least(second);
  second.stop();
  g_least = 1;
  iskra::Context third{iskra::Conf()};
  print_least(third);
}

// Returns whether the flags are good.
bool parse_flags(int argc, char** argv) {
  const std::array<option, 5> known{{{"least", required_argument, nullptr, 'l'},
                                     {"directory", required_argument, nullptr, 'd'},
                                     {"once", required_argument, nullptr, 'o'},
                                     {"always", required_argument, nullptr, 'a'}}};
  for (int flag = 0; (flag = getopt_long(argc, argv, "", known.data(), nullptr)) != -1;) {
    if (flag == '?') return false;
    if (flag == 'l') g_least = iskra::parse<Number>(optarg);
    if (flag == 'd') std::filesystem::current_path(optarg);
    const bool makes_folder = flag == 'a' || (flag == 'o' && !iskra::is_executor());
    if (makes_folder && !std::filesystem::create_directory(optarg)) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  g_arguments.assign(argv + 1, argv + argc);
  g_arguments.emplace_back(std::filesystem::path(argv[0]).filename());
  if (!parse_flags(argc, argv)) return 2;
  return iskra::run(argc - optind + 1, argv + optind - 1, [](iskra::Context& ctx) {
    const std::map<std::string, void (*)(iskra::Context&)> scripts{
        {"least", print_least},
        {"start", print_start},
        {"roles", print_roles},
        {"set", set_every_kind},
        {"count", count_in_tasks},
        {"meanwhile", set_during_save},
        {"restore", set_and_restore},
        {"lazy", use_lazy_tables},
        {"static", use_own_static},
        {"locks", hold_locks_and_use_libraries},
        {"declared", change_declared},
        {"contexts", set_between_contexts},
        {"broadcasts", keep_broadcasts_in_statics}};
    scripts.at(ctx.args().at(0))(ctx);
  });
}
