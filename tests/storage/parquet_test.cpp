// Parquet, and the connector's life.
#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/storage/formats.h"
#include "tests/support/process.h"

namespace iskra::test {
namespace {

class Parquet : public Formats {
 protected:
  std::string saved_flat(std::int64_t count, const ParquetOptions& options = {}) {
    std::string out = fresh();
    ctx_.parallelize(rows<flat_row>(count), 1).save_as_parquet_file(out, options);
    return out;
  }
  template <class T>
  std::string refusal(const std::string& path, std::vector<std::string> columns) {
    return thrown<Error>([&] { ctx_.parquet_file<T>(path, {std::move(columns)}).count(); });
  }
};

// It is this process's only child.
void kill_connector() {
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream children(thread.path() / "children");
    for (pid_t child = 0; children >> child;) kill(child, SIGKILL);
  }
}

TEST_F(Parquet, EveryTypeComesBackWithASplitForEachRowGroup) {
  const auto saved = rows<nested_row>(10'000);
  for (const Compression compression :
       {Compression::kSnappy, Compression::kNone, Compression::kGzip, Compression::kZstd}) {
    const std::string out = fresh();
    ctx_.parallelize(saved, 2).save_as_parquet_file(out, {{}, compression, 100'000});
    const auto read = ctx_.parquet_file<Nested>(out);
    EXPECT_GE(read.get_num_partitions(), 8);
    EXPECT_TRUE(read.collect() == saved);
  }
}

TEST_F(Parquet, AnEmptyOutputHasItsColumnsAndNoRows) {
  EXPECT_EQ(ctx_.parquet_file<Flat>(saved_flat(0)).count(), 0);
}

TEST_F(Parquet, ColumnsAreChosenByNameAndWidened) {
  EXPECT_THAT(ctx_.parquet_file<Keyed>(saved_flat(2), {.columns = {"TINY", "name"}}).collect(),
              testing::ElementsAre(Keyed{-128, "plain"}, Keyed{-127, ""}));
}

TEST_F(Parquet, AMismatchNamesTheFileAndTheColumn) {
  const std::string path = saved_flat(300);
  EXPECT_THAT(refusal<Keyed>(path, {}), says({path, "9 columns for a tuple of 2"}));
  EXPECT_THAT(refusal<Keyed>(path, {"id", "nome"}), says({path, "no column \"nome\"", "name"}));
  EXPECT_THAT(refusal<Keyed>(path, {"name", "note"}), says({path, "name", "string", "int64"}));
  EXPECT_THAT(refusal<Keyed>(path, {"id", "note"}), says({path, "row 1", "note", "std::optional"}));
  EXPECT_THAT(refusal<std::tuple<std::uint8_t>>(path, {"id"}), says({path, "id", "uint8", "256"}));
  EXPECT_THAT(refusal<Keyed>(file("id,name\n1,a\n"), {}), says({folder_ / "in", "magic"}));
}

// `spark_times.py samples` has Spark write these, in the time zone of Paris.
std::string sample(const std::string& name) { return ISKRA_SAMPLES "/spark-" + name + ".parquet"; }

Timestamp noon_of(int year, unsigned month, unsigned day) {
  return Date(std::chrono::year(year) / month / day) + std::chrono::hours(12);
}

TEST_F(Parquet, OldDatesAndTimesMeanTheSameInBothOfSparksCalendars) {
  using Row = std::tuple<Date, Timestamp, std::vector<std::optional<Timestamp>>>;
  const auto row_of = [](Timestamp time) {
    return Row{std::chrono::floor<std::chrono::days>(time), time, {std::nullopt, time}};
  };
  for (const char* name : {"legacy-int96", "legacy-micros", "legacy-millis", "corrected-int96"}) {
    EXPECT_THAT(ctx_.parquet_file<Row>(sample(name), {{"day", "at", "more"}}).collect(),
                testing::ElementsAre(row_of(noon_of(-5000, 3, 1)), row_of(noon_of(1, 1, 1)),
                                     row_of(noon_of(1500, 6, 15)), row_of(noon_of(1850, 1, 1)),
                                     row_of(noon_of(2024, 2, 29))))
        << name;
  }
}

TEST_F(Parquet, AnInt96BeyondItsRangeIsReadAsSparkReadsIt) {
  using Row = std::tuple<std::int64_t>;
  EXPECT_THAT(ctx_.parquet_file<Row>(sample("far-int96"), {{"at"}}).collect(),
              testing::ElementsAre(Row{-9'000'000'000'000'000'001}, Row{1'900'000'000'000'000'000},
                                   Row{9'100'000'000'123'456'789}));
}

TEST_F(Parquet, AnIntegerNeverMixesTheUnitsOfTimestamps) {
  const std::string both = sample("legacy-millis") + "," + sample("legacy-micros");
  const auto words = says({"milliseconds in " + sample("legacy-millis"), "iskra::Timestamp"});
  EXPECT_THAT(refusal<std::tuple<std::int64_t>>(both, {"at"}), words);
  EXPECT_THAT(refusal<std::tuple<std::vector<std::optional<std::int64_t>>>>(both, {"more"}), words);
  EXPECT_EQ(ctx_.parquet_file<std::tuple<Timestamp>>(both, {{"at"}}).count(), 10);
  const auto millis =
      ctx_.parquet_file<std::tuple<std::int64_t>>(sample("legacy-millis"), {{"at"}});
  EXPECT_EQ(std::get<0>(millis.collect().at(1)) * 1000,
            noon_of(1, 1, 1).time_since_epoch().count());
}

TEST_F(Parquet, ACutOrAFlippedBitIsAnErrorThatNamesTheFile) {
  const std::string out = fresh();
  ctx_.parallelize(rows<keyed_row>(200), 1).save_as_parquet_file(out);
  expect_damage_is_found(out + "/part-00000.parquet", 11, [&](const std::string& path) {
    return ctx_.parquet_file<Keyed>(path).collect();
  });
}

TEST_F(Parquet, TextThatIsNotUtf8IsRefused) {
  const auto pairs = ctx_.parallelize(std::vector<Keyed>{{1, "caf\xE9"}});
  EXPECT_THAT(thrown<JobError>([&] { pairs.save_as_parquet_file(fresh()); }),
              says({"iskra::Bytes"}));
}

TEST_F(Parquet, AConnectorThatDiesFailsItsTaskWhichIsRetried) {
  const std::string in = saved_flat(50'000);
  const std::string out = fresh();
  const Context ctx = quiet_context("local[1]", Conf().set("iskra.task.maxFailures", "2"));
  const Recorder recorder(ctx);
  kill_connector();  // The driver's next request starts another.
  ctx.parquet_file<Flat>(in)
      .map([](const Flat& row) {
        if (row.id == 5000 && TaskContext::get().attempt_number() == 0) kill_connector();
        return row;
      })
      .save_as_parquet_file(out);
  EXPECT_EQ(recorder.all<detail::TaskStarted>().size(), 2);
  EXPECT_TRUE(ctx.parquet_file<Flat>(out).collect() == rows<flat_row>(50'000));
}

}  // namespace
}  // namespace iskra::test
