// Delta logs that are damaged, or that use features which the deltalake package cannot write.
// lake_test.py reads that package's tables.
#include <fmt/core.h>

#include "tests/storage/table/tables.h"

namespace iskra::test {
namespace {

using testing::ElementsAre;

class Delta : public Formats {
 protected:
  Delta() {
    ctx_.parallelize(std::vector<Keyed>{{1, "a"}, {2, "b"}}, 2)
        .save_as_parquet_file(table_, {.columns = {"id", "name"}});
    commit(R"({"protocol": {"minReaderVersion": 1}})"
           "\n" +
           metadata("{}") + "\n" + add(0));
  }

  static std::string metadata(const std::string& settings) {
    return R"({"metaData": {"partitionColumns": [], "configuration": )" + settings +
           R"(, "schemaString": "{\"fields\": [{\"name\": \"id\", \"type\": \"long\"}, {\"name\": \"name\", \"type\": \"string\"}]}"}})";
  }
  static std::string add(int part, const std::string& more = {}) {
    return fmt::format(R"({{"add": {{"path": "part-0000{}.parquet"{}}}}})", part, more);
  }
  [[nodiscard]] std::string log_file(int version, const std::string& ending = "json") const {
    return fmt::format("{}/_delta_log/{:020}.{}", table_, version, ending);
  }
  void commit(const std::string& lines) { write_file(log_file(versions_++), lines + "\n"); }

  [[nodiscard]] std::vector<Keyed> read(const DeltaOptions& options = {}) const {
    return ctx_.delta_table<Keyed>(table_, options).collect();
  }
  [[nodiscard]] std::string refusal(const DeltaOptions& options = {}) const {
    return thrown<IoError>([&] { (void)read(options); });
  }

  std::string table_ = fresh();
  int versions_ = 0;
};

TEST_F(Delta, AFeatureThatIskraLacksIsRefusedByNameAndEarlierVersionsStayReadable) {
  commit(
      R"({"protocol": {"minReaderVersion": 3, "readerFeatures": ["deletionVectors", "columnMapping"]}})");
  EXPECT_THAT(read(), ElementsAre(Keyed{1, "a"}));
  commit(add(0, R"(, "deletionVector": {"storageType": "u"})") + "\n" +
         R"({"remove": {"path": "part-00000.parquet"}})");
  EXPECT_THAT(refusal(), says({table_, "deletionVectors"}));
  commit(add(0) + "\n" + metadata(R"({"delta.columnMapping.mode": "name"})"));
  EXPECT_THAT(refusal(), says({"columnMapping"}));
  commit(R"({"protocol": {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}})");
  EXPECT_THAT(refusal(), says({"catalogManaged"}));
  commit(R"({"protocol": {"minReaderVersion": 4}})");
  EXPECT_THAT(refusal(), says({"version 4"}));
  EXPECT_THAT(read({.version = 0}), ElementsAre(Keyed{1, "a"}));
}

TEST_F(Delta, ALogWithAGapOrADamagedCommitGivesNoRows) {
  for (const char* damaged :
       {"", "{\"add\": {\"path\": \"part-0", "[]", "{\"add\": {\"path\": 5}}", "{\"add\": {}}"}) {
    write_file(log_file(1), damaged);
    EXPECT_THAT(refusal(), says({log_file(1), "damaged"}));
  }
  std::filesystem::remove(log_file(1));
  write_file(log_file(2), add(1));
  EXPECT_THAT(refusal(), says({"needs commit 1"}));
  write_file(log_file(1, "checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json"), "");
  EXPECT_THAT(refusal(), says({"v2Checkpoint"}));
}

TEST_F(Delta, ACheckpointThatLacksAPartIsPassedOver) {
  commit(add(1));
  write_file(log_file(1, "checkpoint.0000000001.0000000002.parquet"), "unfinished");
  EXPECT_THAT(read(), ElementsAre(Keyed{1, "a"}, Keyed{2, "b"}));
}

TEST_F(Delta, WhatIsMissingIsNamed) {
  EXPECT_THAT(refusal({.version = 7}), says({"no version 7", "latest is 0"}));
  EXPECT_THAT(refusal({.columns = {"id", "nome"}}), says({"no column \"nome\""}));
  commit(add(5));
  EXPECT_THAT(refusal(), says({"part-00005.parquet", "VACUUM"}));
  EXPECT_THAT(thrown<IoError>([&] { ctx_.parquet_file<Keyed>(table_); }), says({"delta_table"}));
  std::filesystem::remove_all(table_ + "/_delta_log");
  EXPECT_THAT(refusal(), says({"parquet_file"}));
}

}  // namespace
}  // namespace iskra::test
