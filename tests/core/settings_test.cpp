#include "core/settings.h"

#include <iskra/error.h>

#include "core/os/environment.h"
#include "core/os/resources.h"
#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using test::says;
using test::thrown;

Settings with(const std::string& key, const std::string& value) {
  return Settings(Conf().set(key, value));
}

std::string refusal(const std::string& key, const std::string& value) {
  return thrown<ConfigError>([&] { with(key, value); });
}

TEST(Master, ReadsEachForm) {
  EXPECT_EQ(parse_master("local").slots, 1);
  EXPECT_EQ(parse_master("local[*]").slots, available_cores());
  EXPECT_EQ(parse_master("local[3]").slots, 3);
  EXPECT_EQ(parse_master("local[3, 5]").task_attempts, 5);
  EXPECT_EQ(parse_master("k8s").kind, Master::Kind::kKubernetes);
  const Master cluster = parse_master("local-cluster[3, 2, 512]");
  EXPECT_EQ(cluster.kind, Master::Kind::kLocalCluster);
  EXPECT_EQ(cluster.executors, 3);
  EXPECT_EQ(cluster.slots, 2);
  EXPECT_EQ(cluster.memory, 512U << 20);
}

TEST(Master, AMistakeIsQuoted) {
  for (const std::string text :
       {"", "yarn", "Local[2]", "local[", "local[]", "local[0]", "local[-1]", "local[2]x",
        "local[2,0]", "local[1,2,3]", "local[99999999999]", "local-cluster", "local-cluster[2,1]",
        "local-cluster[0,1,512]", "local-cluster[2,1,512m]"}) {
    EXPECT_THAT(refusal("iskra.master", text), says({"bad master \"" + text + "\": expected"}));
  }
  EXPECT_THAT(refusal("iskra.master", "local-cluster[2,1,1]"), says({"at least 32 MiB"}));
}

TEST(Settings, ReadUnitsInAnyCase) {
  EXPECT_EQ(with("iskra.executor.memory", "3G").executor_memory, std::uint64_t{3} << 30);
  EXPECT_EQ(with("iskra.driver.maxResultSize", "64kb").max_result_size, 64U << 10);
  EXPECT_EQ(with("iskra.driver.maxResultSize", "0").max_result_size, 0U);
  EXPECT_EQ(with("iskra.locality.wait", "2min").locality_wait.count(), 120'000);
  EXPECT_EQ(with("iskra.log.level", "WARN").log_level, LogLevel::kWarn);
  EXPECT_TRUE(with("iskra.task.trace", "True").trace_tasks);
}

TEST(Settings, ANumberWithoutAUnitHasSparksUnderSparksName) {
  const Settings settings(from_spark_names(Conf()
                                               .set("spark.network.timeout", "600")
                                               .set("spark.locality.wait", "600")
                                               .set("spark.executor.memory", "512")
                                               .set("spark.driver.maxResultSize", "2k")));
  EXPECT_EQ(settings.network_timeout.count(), 600'000);
  EXPECT_EQ(settings.locality_wait.count(), 600);
  EXPECT_EQ(settings.executor_memory, 512U << 20);
  EXPECT_EQ(settings.max_result_size, 2048U);
}

TEST(Settings, SparksOwnSpellingsOfAValueAreRead) {
  const Settings settings(from_spark_names(Conf()
                                               .set("spark.executor.memory", " 2GiB ")
                                               .set("spark.network.timeout", "1d")
                                               .set("spark.task.reaper.killTimeout", "-1")
                                               .set("spark.log.level", "FATAL")));
  EXPECT_EQ(settings.executor_memory, std::uint64_t{2} << 30);
  EXPECT_EQ(settings.network_timeout, std::chrono::hours(24));
  EXPECT_EQ(settings.kill_timeout.count(), 0);
  EXPECT_EQ(settings.log_level, LogLevel::kError);
}

TEST(Settings, ABadValueIsNamedWithWhatWasExpected) {
  const std::vector<std::array<std::string, 3>> cases{
      {"iskra.executor.memory", "512", "a size with a unit"},
      {"iskra.executor.memory", "1.5g", "a size with a unit"},
      {"iskra.executor.memory", "-1g", "a size with a unit"},
      {"iskra.executor.memory", "1k", "at least"},
      {"iskra.executor.memory", "99999999999999999t", "a size"},
      {"iskra.network.timeout", "10", "a time with a unit"},
      {"iskra.default.parallelism", "0", "from 1 to"},
      {"iskra.memory.storageFraction", "nan", "from 0"},
      {"iskra.shuffle.compress", "yes", "true or false"},
      {"iskra.log.level", "loud", "debug, info"},
      {"iskra.local.dir", "", "a folder"}};
  for (const auto& [key, value, expected] : cases) {
    EXPECT_THAT(refusal(key, value), says({key, '"' + value + '"', expected}));
  }
}

TEST(Settings, AnUnknownNameGetsASuggestion) {
  for (const char* key : {"iskra.executor.memroy", "spark.executor.memory", "executor.memory",
                          "ISKRA.EXECUTOR.MEMORY"}) {
    EXPECT_THAT(refusal(key, "1g"), says({key, "did you mean iskra.executor.memory?"}));
  }
  EXPECT_THAT(refusal("threshold", "1"), says({"own settings start with app."}));
  EXPECT_EQ(with("app.threshold", "1").conf.get("app.threshold"), "1");
}

class Environment : public testing::Test {
 protected:
  void TearDown() override { unsetenv(kConfVariable); }
};

TEST_F(Environment, CarriesSettingsToAProgram) {
  const Conf conf = Conf().set("app.text", "\"quoted\"\n\\ caf\xC3\xA9").set("app.empty", "");
  setenv(kConfVariable, conf_to_json(conf).c_str(), 1);
  EXPECT_EQ(conf_from_environment().get_all(), conf.get_all());
}

TEST_F(Environment, AMalformedVariableIsNamed) {
  for (const char* text : {"{", "[1]", R"({"a": {}})"}) {
    setenv(kConfVariable, text, 1);
    EXPECT_THAT(thrown<ConfigError>(conf_from_environment), says({kConfVariable}));
  }
}

TEST(Settings, OfSparksListOfScratchFoldersTheFirstIsUsed) {
  EXPECT_EQ(Settings(from_spark_names(Conf().set("spark.local.dir", "/a,/b"))).local_dir, "/a");
}

}  // namespace
}  // namespace iskra::detail
