// A program of several saves, for the tests that kill it and run it again. Each line of STEPS is a
// step, whose words are separated by "|":
//
//   create|PATH|N, overwrite|PATH|N, append|PATH|N, replace|PATH|N
//                    saves the rows 10 N and 10 N + 1 as JSON, into the partitions shop=0 and
//                    shop=N
//   raise|PATH       adds 100 to the id of each row, and overwrites the table with those
//   read|PATH        prints the ids
//   taken|PATH       prints whether a save with Spark's mode "ignore" would do nothing
//   remove|PATH      removes a folder from the disk
//   die, stop        the process gets SIGKILL; the tasks of the next save send it SIGTERM
//   spoil            the tasks of the next save fail
//   count|STEP       a save that also counts its rows in an accumulator, and prints that
//   cache|STEP, shuffle|STEP  a save whose rows are cached or shuffled
//   try|STEP, thread|STEP     prints "failed" if the step fails; runs it on a thread of its own
//
// If KILL_AT is set, the process dies before the call with that number among those that change a
// disk. EXIT_CODE is the code of a program whose Context has ended without a failure.
#include <dlfcn.h>
#include <fcntl.h>
#include <iskra/iskra.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <iostream>

#include "storage/table/listing.h"

namespace {

using iskra::SaveMode;
using Words = std::span<const std::string>;

struct Row {
  std::int64_t id;
  std::int64_t shop;
};
ISKRA_RECORD(Row, id, shop)

enum class Fault : std::uint8_t { kNone, kSpoil, kStop };

// It is no capture, so that a save is the same job with and without it.
std::atomic<Fault> fault;
ISKRA_PER_PROCESS(fault);
std::atomic<int> calls_left{-1};
ISKRA_PER_PROCESS(calls_left);
bool is_in_main = false;
ISKRA_PER_PROCESS(is_in_main);

template <class... Arguments>
int counted(const char* name, Arguments... arguments) {
  if (--calls_left == 0) (void)std::raise(SIGKILL);
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

Row row_with(std::int64_t id) {
  const bool is_last = id % 10 == 1;
  if (is_last && fault == Fault::kSpoil) throw iskra::Error("a bad row");
  if (is_last && fault == Fault::kStop) {
    kill(getpid(), SIGTERM);
    while (!iskra::TaskContext::get().is_interrupted()) std::this_thread::yield();
  }
  std::cerr << "computed " + std::to_string(id) + "\n";
  return {id, is_last ? id / 10 : 0};
}

iskra::Rdd<Row> rows_with(const iskra::Context& ctx, const std::string& number) {
  const auto first = 10 * iskra::parse<std::int64_t>(number);
  return ctx.range(first, first + 2, 1, 2).map(iskra::fn<row_with>);
}

void save(const iskra::Rdd<Row>& rows, const std::string& path, SaveMode mode) {
  rows.save_as_json_file(path, {.partition_by = {"shop"}}, mode);
}

void run_step(iskra::Context& ctx, Words words) {
  const std::map<std::string, SaveMode> modes{{"create", SaveMode::kErrorIfExists},
                                              {"overwrite", SaveMode::kOverwrite},
                                              {"append", SaveMode::kAppend},
                                              {"replace", SaveMode::kOverwritePartitions}};
  const std::string& verb = words[0];
  if (verb == "die") {
    (void)std::raise(SIGKILL);
  } else if (verb == "stop" || verb == "spoil") {
    fault = verb == "stop" ? Fault::kStop : Fault::kSpoil;
  } else if (verb == "try") {
    try {
      run_step(ctx, words.subspan(1));
    } catch (const iskra::Error&) {
      std::cout << "failed\n";
    }
    fault = Fault::kNone;
  } else if (verb == "thread") {
    std::async(std::launch::async, [&] { run_step(ctx, words.subspan(1)); }).get();
  } else if (verb == "remove") {
    std::filesystem::remove_all(words[1]);
  } else if (verb == "taken") {
    std::cout << (iskra::detail::is_taken(words[1]) ? "taken" : "vacant") << '\n';
  } else if (verb == "read") {
    std::set<std::int64_t> ids;
    for (const auto& [id] : ctx.json_file<std::tuple<std::int64_t>>(words[1], {{"id"}}).collect())
      ids.insert(id);
    for (const std::int64_t id : ids) std::cout << id << ' ';
    std::cout << '\n';
  } else if (verb == "raise") {
    const auto raised = [](const Row& row) { return Row{row.id + 100, row.shop}; };
    save(ctx.json_file<Row>(words[1]).map(raised), words[1], SaveMode::kOverwrite);
  } else if (verb == "cache" || verb == "shuffle") {
    iskra::Rdd<Row> rows = rows_with(ctx, words[3]);
    save(verb == "cache" ? rows.cache() : rows.repartition(2), words[2], modes.at(words[1]));
  } else if (verb == "count") {
    const auto count = ctx.accumulator(std::int64_t{0});
    const auto counted = [count](const Row& row) {
      count.add(1);
      return row;
    };
    save(rows_with(ctx, words[3]).map(counted), words[2], modes.at(words[1]));
    std::cout << count.value() << '\n';
  } else {
    save(rows_with(ctx, words[2]), words[1], modes.at(verb));
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these stand in for libc's.
extern "C" {
// A sanitizer makes the folder for its reports before any code that it checks can run.
[[gnu::no_sanitize_address, gnu::no_sanitize_thread]] int mkdir(const char* path,
                                                                mode_t mode) noexcept {
  return is_in_main ? counted("mkdir", path, mode) : mkdirat(AT_FDCWD, path, mode);
}
int rmdir(const char* path) noexcept { return counted("rmdir", path); }
int unlink(const char* path) noexcept { return counted("unlink", path); }
int unlinkat(int folder, const char* path, int flags) noexcept {
  return counted("unlinkat", folder, path, flags);
}
int rename(const char* from, const char* to) noexcept { return counted("rename", from, to); }
int renameat2(int here, const char* from, int there, const char* to, unsigned flags) noexcept {
  // Like NFS, which cannot exchange two folders.
  if (std::getenv("NO_EXCHANGE") != nullptr) return -1;
  return counted("renameat2", here, from, there, to, flags);
}
int fsync(int /*descriptor*/) { return counted("getpid") > 0 ? 0 : -1; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The steps come from a variable, so that attempts which stop at different steps have one command
// line.
int main(int argc, char** argv) {
  is_in_main = true;
  if (const char* const number = std::getenv("KILL_AT")) calls_left = iskra::parse<int>(number);
  const int code = iskra::run(argc, argv, [](iskra::Context& ctx) {
    for (const std::string_view step : iskra::split(std::string_view(std::getenv("STEPS")), '\n')) {
      std::vector<std::string> words;
      for (const std::string_view word : iskra::split(step, '|')) words.emplace_back(word);
      run_step(ctx, words);
    }
  });
  const char* const later = std::getenv("EXIT_CODE");
  return code == 0 && later != nullptr ? iskra::parse<int>(later) : code;
}
