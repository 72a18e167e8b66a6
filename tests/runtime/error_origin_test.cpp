// What a task's error says about where it comes from: the operation, the file and the line.
#include <iskra/iskra.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "tests/support/context.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::test {

struct Sale {
  std::int64_t id;
  std::string amount;
};
ISKRA_RECORD(Sale, id, amount)

// NOLINTNEXTLINE(misc-no-recursion, misc-use-internal-linkage): the backtrace must name it.
[[gnu::noinline]] int recurse_for_ever(int depth) {
  return depth < 0 ? 0 : recurse_for_ever(depth + 1) + 1;
}

namespace {

using testing::HasSubstr;
using testing::Not;
using Lines = Rdd<std::string>;

constexpr int kLines = 12'000;
// The first record, both sides of a batch's end, later batches and frames, and the last record.
constexpr std::array kBadLines{1, 3, 4, 1024, 5001, 9998, kLines};

constexpr auto kToNumber = [](std::string_view text) { return parse<int>(text); };
constexpr auto kAmount = [](const Sale& sale) { return parse<int>(sale.amount); };
constexpr auto kIsData = [](std::string_view line) { return !line.starts_with('#'); };
constexpr auto kWords = [](const std::string& line) { return split_words(line); };

// The call of `operation` that lies so many lines before this function's caller.
std::string call_of(const std::string& operation, unsigned lines_before,
                    CallSite here = CallSite::current()) {
  return operation + " at error_origin_test.cpp:" + std::to_string(here.line() - lines_before);
}

template <class T>
std::string error_of(const Rdd<T>& rdd) {
  return thrown<JobError>([&] { rdd.count(); });
}

class ErrorOrigin : public testing::Test {
 protected:
  // A file in which line `bad` is `bad_text`, and each other one is `good(number)`.
  template <class Good>
  std::string file(int bad, const std::string& bad_text, Good good, const std::string& end = "\n") {
    std::string text;
    for (int line = 1; line <= kLines; ++line) text += (line == bad ? bad_text : good(line)) + end;
    return write_file(folder_ / ("in" + std::to_string(++files_)), text);
  }
  std::string numbers(int bad, const std::string& end = "\n") {
    return file(bad, "oops", [](int line) { return std::to_string(line); }, end);
  }
  static std::string place(const std::string& path, int line) {
    return ", on " + path + ", line " + std::to_string(line) + ": ";
  }
  static std::vector<Sale> sales(int bad) {
    std::vector<Sale> all;
    for (int id = 1; id <= kLines; ++id) all.push_back({id, id == bad ? "oops" : "12345678"});
    return all;
  }

  TempFolder folder_;
  Context ctx_ = quiet_context();

 private:
  int files_ = 0;
};

TEST_F(ErrorOrigin, IsTheOneOfSeveralMapsThatThrewUnderEachMaster) {
  const std::string path = numbers(5001);
  ctx_.stop();
  for (const char* master : {"local[2]", "local-cluster[1,1,64]"}) {
    const Context context = quiet_context(master);
    const auto copied = context.text_file(path).map([](const std::string& line) { return line; });
    const auto parsed = copied.map([](const std::string& line) { return std::stoi(line); });
    const std::string expected = call_of("map", 1) + place(path, 5001) + "stoi";
    EXPECT_THAT(error_of(parsed.map([](int n) { return n + 1; })), HasSubstr(expected));
  }
}

TEST_F(ErrorOrigin, HasTheLineInAnySplitAndWithAnyLineEnd) {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    for (const int bad : kBadLines) {
      const std::string path = numbers(bad, end);
      for (const int splits : {1, 7}) {
        EXPECT_THAT(error_of(ctx_.text_file(path, splits).map(kToNumber)),
                    says({place(path, bad)}));
      }
    }
  }
}

// Splits of a few bytes start at every place of a line, and between the two bytes of its end.
TEST_F(ErrorOrigin, HasTheLineWhereverASplitStarts) {
  const std::string path = write_file(folder_ / "in",
                                      "\xEF\xBB\xBF"
                                      "1\r\n22\r\n3\n4\r\noops\r\n6");
  for (int splits = 1; splits < 24; ++splits) {
    EXPECT_THAT(error_of(ctx_.text_file(path, splits).map(kToNumber)), says({place(path, 5)}));
  }
}

TEST_F(ErrorOrigin, HasTheLineOfACompressedFileAndOfOnePartOfAUnion) {
  ctx_.text_file(numbers(9998), 1).save_as_text_file(folder_ / "out", Compression::kGzip);
  const Lines both = ctx_.text_file(numbers(0), 2).union_with(ctx_.text_file(folder_ / "out"));
  const std::string expected = place(folder_ / "out/part-00000.gz", 9998);
  EXPECT_THAT(error_of(both.map(kToNumber)), HasSubstr(expected));
  EXPECT_THAT(error_of(both.coalesce(1).map(kToNumber)), HasSubstr(expected));
}

TEST_F(ErrorOrigin, HasTheLineBehindAFilterWithFewGapsOrMany) {
  for (const int period : {2, 7, 500}) {
    for (const int bad : kBadLines) {
      const std::string path =
          file(bad, "oops", [&](int line) { return line % period ? "1" : "#"; });
      const Lines data = ctx_.text_file(path, 2).filter(kIsData);
      EXPECT_THAT(error_of(data.map(kToNumber)), says({place(path, bad)}));
      const Lines checked = data.filter(kToNumber);
      EXPECT_THAT(error_of(checked), says({call_of("filter", 1) + place(path, bad)}));
    }
  }
}

// Lines have no word, a few, or more than a batch holds.
TEST_F(ErrorOrigin, HasTheLineBehindAFlatMap) {
  const auto words = [](int count) {
    std::string text;
    while (count-- > 0) text += "1 ";
    return text;
  };
  const auto good = [&](int line) { return words(line % 1000 == 0 ? 3000 : line % 4); };
  const auto parse_all = [](const std::string& line) {
    return split_words(line) | std::views::transform(kToNumber);
  };
  for (const int bad : kBadLines) {
    for (const int before : {0, 2500}) {
      const std::string path = file(bad, words(before) + "oops 1", good);
      const Lines lines = ctx_.text_file(path, 2);
      EXPECT_THAT(error_of(lines.flat_map(kWords).map(kToNumber)), says({place(path, bad)}));
      const auto parsed = lines.flat_map(parse_all);
      EXPECT_THAT(error_of(parsed), says({call_of("flat_map", 1) + place(path, bad)}));
    }
  }
}

TEST_F(ErrorOrigin, IsARangeThatHoldsTheLineBehindAFilterOfSmallRecords) {
  const std::string path = file(5001, "oops", [](int line) { return line % 9 ? "1" : "#"; });
  const std::string error =
      error_of(ctx_.text_file(path, 1).flat_map(kWords).filter(kIsData).map(kToNumber));
  const std::string start = path + ", lines ";
  ASSERT_THAT(error, HasSubstr(start));
  const std::string range = error.substr(error.find(start) + start.size());
  const int first = std::stoi(range);
  const int last = std::stoi(range.substr(range.find("to ") + 3));
  EXPECT_LE(first, 5001);
  EXPECT_GE(last, 5001);
  EXPECT_LT(last - first, 200);
}

TEST_F(ErrorOrigin, IsAnUpperBoundInAndBehindAFunctionOfAPartition) {
  const std::string path = numbers(5001);
  const std::string bound = ", on " + path + ", line 5001 or before: ";
  const Lines lines = ctx_.text_file(path, 1);
  const auto parse_all = [](Records<std::string>& all) -> Generator<int> {
    for (const std::string& line : all) co_yield parse<int>(line);
  };
  const auto parsed = lines.map_partitions(parse_all);
  EXPECT_THAT(error_of(parsed), says({call_of("map_partitions", 1) + bound}));
  const auto visit = [](Records<std::string>& all) {
    for (const std::string& line : all) kToNumber(line);
  };
  EXPECT_THAT(thrown<JobError>([&] { lines.foreach_partition(visit); }), HasSubstr(bound));

  // This holds all the lines back, so the reader's position says nothing about the bad one.
  const auto gather = [](Records<std::string>& all) {
    std::vector<std::string> held;
    for (std::string& line : all) held.push_back(std::move(line));
    return held;
  };
  EXPECT_THAT(error_of(lines.map_partitions(gather).map(kToNumber)),
              says({"in a task that read " + path + ": "}));
}

TEST_F(ErrorOrigin, IsTheShuffleOrTheActionWhoseFunctionThrew) {
  const std::string path = numbers(5001);
  const Lines lines = ctx_.text_file(path, 2);
  const auto keep = [](std::string kept, const std::string& line) {
    kToNumber(line);
    return kept;
  };
  const auto reduced = lines.key_by([](const std::string&) { return 0; }).reduce_by_key(keep);
  EXPECT_THAT(error_of(reduced), says({call_of("reduce_by_key", 1) + place(path, 5001)}));
  const auto grouped = lines.group_by(kToNumber);
  EXPECT_THAT(error_of(grouped), says({call_of("group_by", 1) + place(path, 5001)}));
  const std::string error = thrown<JobError>([&] { lines.reduce(keep); });
  EXPECT_THAT(error, says({call_of("reduce", 1) + place(path, 5001)}));
}

// A sort first computes a sample of its input, of pieces of records or of ranges of the file.
TEST_F(ErrorOrigin, HasTheLineInASample) {
  for (const std::size_t width : {100, 1500}) {
    const auto numbered = [&](int line) { return std::string(width, ' ') + std::to_string(line); };
    const std::string path = file(0, "", numbered);
    const auto refuse_late = [](const std::string& line) {
      const int number = std::stoi(line);
      if (number > kLines / 2) throw std::runtime_error("(" + std::to_string(number) + ")");
      return number;
    };
    const std::string error =
        thrown<JobError>([&] { ctx_.text_file(path, 1).sort_by(refuse_late, true, 2); });
    EXPECT_THAT(error, says({place(path, std::stoi(error.substr(error.rfind('(') + 1)))}));
  }
}

TEST_F(ErrorOrigin, HasNoLineBehindACacheAndNoFileBehindAShuffle) {
  const std::string path = numbers(5001);
  const auto cached = ctx_.text_file(path, 2).cache().map(kToNumber);
  EXPECT_THAT(error_of(cached), says({call_of("map", 1) + ", in a task that read " + path + ": "}));
  const auto shuffled = ctx_.text_file(path, 2).repartition(2).map(kToNumber);
  EXPECT_THAT(error_of(shuffled), says({call_of("map", 1) + ": \"oops\""}));
}

TEST_F(ErrorOrigin, LeavesAnExceptionItsTypeAndForgetsOneThatWasCaught) {
  const auto replace = [](Records<int>& all) {
    try {
      return std::vector{std::ranges::distance(all)};
    } catch (const ParseError&) {
      throw std::runtime_error("another");
    }
  };
  const auto parsed = ctx_.text_file(numbers(5001), 1).map(kToNumber);
  const std::string error = error_of(parsed.map_partitions(replace));
  EXPECT_THAT(error, says({call_of("map_partitions", 1), "another"}));
  EXPECT_THAT(error, Not(HasSubstr(", line")));
}

TEST_F(ErrorOrigin, IsFoundWithoutCallingAFunctionAgain) {
  const std::string calls = folder_ / "calls";
  const auto note = [](const std::string& log, const std::string& line) {
    std::ofstream(log, std::ios::app) << line << ' ';
    return parse<int>(line);
  };
  const std::string path = write_file(folder_ / "in", "1\n2\noops\n4\n");
  EXPECT_THAT(error_of(ctx_.text_file(path, 1).map(iskra::bind(note, calls))),
              says({place(path, 3)}));
  EXPECT_EQ(read_file(calls), "1 2 oops ");
}

// Blank lines, rows that `where` leaves out and bad rows all count as lines.
TEST_F(ErrorOrigin, HasTheLineOfARowOfCsvOrJson) {
  for (const int bad : {2, 5001, kLines}) {
    const std::string csv = file(bad, "7,oops", [](int line) -> std::string {
      if (line == 1) return "id,amount";
      if (line % 10 == 4) return "8,1,\"a bad row";
      if (line % 10 == 5) return "of two lines\"";
      return line % 10 == 6 ? "" : std::to_string(line % 10) + ",12345678";
    });
    const std::string json = file(bad, R"({"id":7,"amount":"oops"})", [](int line) {
      return line % 10 == 6 ? "" : R"({"id":1,"amount":"12345678"})";
    });
    for (const int splits : {1, 3}) {
      const CsvOptions options{.where = {column("id") > 3}, .bad_rows = folder_ / "bad"};
      EXPECT_THAT(error_of(ctx_.csv_file<Sale>(csv, options, splits).map(kAmount)),
                  says({place(csv, bad)}));
      EXPECT_THAT(error_of(ctx_.json_file<Sale>(json, {}, splits).map(kAmount)),
                  says({place(json, bad)}));
    }
  }
}

#ifdef ISKRA_HAS_CONNECTOR
TEST_F(ErrorOrigin, HasTheRowOfParquet) {
  const std::string out = folder_ / "out";
  ctx_.parallelize(sales(9998), 1).save_as_parquet_file(out);
  EXPECT_THAT(error_of(ctx_.parquet_file<Sale>(out, {.where = {column("id") > 9000}}).map(kAmount)),
              says({out + "/part-00000", ", row group at offset ", ", row 9998: "}));
}
#endif

TEST_F(ErrorOrigin, APointerToADataMemberServesAsAFunction) {
  ctx_.stop();
  const Context context = quiet_context("local-cluster[1,1,64]");
  const auto all = context.parallelize(std::vector<Sale>{{2, "b"}, {0, "c"}, {1, "a"}}, 2);
  EXPECT_THAT(all.filter(&Sale::id).sort_by(&Sale::amount).map(&Sale::id).collect(),
              testing::ElementsAre(1, 2));
  EXPECT_THAT(all.key_by(&Sale::id).map_values(&Sale::amount).lookup(0), testing::ElementsAre("c"));
  EXPECT_THAT(all.flat_map(&Sale::amount).collect(), testing::ElementsAre('b', 'c', 'a'));
  EXPECT_EQ(all.group_by(&Sale::amount).count(), 3);
}

void crash_locally(int signal, bool overflows) {
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  const auto crash = [signal, overflows](std::int64_t partition) {
    if (partition != 1) return;
    if (overflows) recurse_for_ever(0);
    if (signal == SIGABRT) std::abort();
    (void)std::raise(signal);
  };
  quiet_context().range(0, 2, 1, 2).foreach (crash);
}

TEST(LocalCrash, IsReportedWithItsSignalItsTaskAndABacktrace) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const std::string task = "Stage 0, partition 1 crashed in";
  EXPECT_EXIT(crash_locally(SIGSEGV, false), testing::KilledBySignal(SIGSEGV),
              "signal 11 .Segmentation fault.*" + task + ".*crash_locally");
  EXPECT_EXIT(crash_locally(SIGABRT, false), testing::KilledBySignal(SIGABRT),
              "signal 6 .Aborted.*" + task + ".*crash_locally");
  EXPECT_EXIT(crash_locally(SIGSEGV, true), testing::KilledBySignal(SIGSEGV),
              "Segmentation fault.*" + task + ".*recurse_for_ever");
}

}  // namespace
}  // namespace iskra::test
