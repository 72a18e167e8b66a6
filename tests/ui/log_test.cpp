#include <gmock/gmock.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <random>

#include "tests/support/files.h"
#include "ui/event_log/reader.h"
#include "ui/server/site.h"

namespace iskra::detail::ui {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

struct LogTest : testing::Test {
  [[nodiscard]] LogFiles files() const { return log_files({folder.path(), 0, true}); }

  [[nodiscard]] Application read(const std::string& text) const {
    test::write_file(folder / "events-00000.jsonl", text);
    return read_log(files());
  }

  void expect_refusal(const std::string& text, const std::string& words) const {
    EXPECT_THAT([&] { (void)read(text); }, ThrowsMessage<IoError>(HasSubstr(words)));
  }

  [[nodiscard]] std::vector<std::string> lines() const {
    std::vector<std::string> all;
    for (const std::string_view line : split(sample, '\n')) {
      if (!line.empty()) all.push_back(std::string(line) + "\n");
    }
    return all;
  }

  test::TempFolder folder;
  std::string sample = test::read_file(ISKRA_SAMPLES "/v1/events-00000.jsonl");
  std::string first = sample.substr(0, sample.find('\n') + 1);
};

TEST_F(LogTest, EveryFieldOfTheSampleIsStillReadAndWritten) {
  for (const std::string& line : lines()) EXPECT_EQ(to_line(from_line(line).value()), line);
}

TEST_F(LogTest, WhatTheSampleLacksIsReadAndWrittenToo) {
  const std::string later = test::read_file(ISKRA_SAMPLES "/later_fields.jsonl");
  for (const std::string_view line : split(later, '\n')) {
    if (line.empty()) continue;
    EXPECT_EQ(to_line(from_line(line).value()), std::string(line) + "\n");
  }
  const Application application = read(first + later);
  EXPECT_EQ(application.jobs.at(0).group, "nightly");
  const Stage& stage = application.stages.at(0);
  EXPECT_EQ(stage.done, 1);
  EXPECT_EQ(stage.losses.text(), "1-2");
  EXPECT_EQ(stage.rows_read, 9020);
  EXPECT_THAT(stage.findings.at(0).remedy, HasSubstr("reduceByKey"));
}

TEST_F(LogTest, OpensWhereverItIsCut) {
  std::int64_t tasks = 0;
  for (std::size_t end = first.size(); end < sample.size() - 1; end += 211) {
    const Application application = read(sample.substr(0, end));
    EXPECT_EQ(application.state, State::kUnfinished) << end;
    EXPECT_EQ(read_log_summary(files()).now, application.now) << end;
    EXPECT_LE(std::exchange(tasks, application.totals.complete), application.totals.complete);
  }
  EXPECT_EQ(tasks, read(sample).totals.complete);
}

TEST_F(LogTest, AnEditorsMarksAndUnknownEventsChangeNothing) {
  std::string saved = "\xEF\xBB\xBF";
  for (const std::string& line : lines()) {
    saved += line.substr(0, line.size() - 2) + ",\"later\":[1]}\r\n\r\n";
    saved += "{\"event\":\"later\",\"time_us\":0}\r\n";
  }
  EXPECT_EQ(report_of(read(saved)), report_of(read(sample)));
}

TEST_F(LogTest, DamageIsNamed) {
  expect_refusal("", "it is empty");
  expect_refusal("a,b", "line 1: it is not a line of JSON");
  expect_refusal(sample.substr(first.size()), "no application starts");
  expect_refusal(first + "{\n" + lines()[1], "events-00000.jsonl, line 2");
  expect_refusal(first + first, "a second application");
  expect_refusal(first + std::string(100'000, '[') + "\n", "nested too deeply");
  expect_refusal(first + R"({"event":"job_ended","time_us":1,"job":"x"})" + "\n", "line 2");
  expect_refusal(first + R"({"event":"job_ended","time_us":1,"job":0})" + "\n",
                 "'error' not found");
  expect_refusal(R"({"Event":"SparkListenerLogStart"})", "of Spark's");
  expect_refusal(R"({"event":"application_started","time_us":0,"version":2})", "has version 2");
  test::write_file(folder / "events-00002.jsonl", "");
  expect_refusal(sample, "lacks events-00001.jsonl");
}

TEST_F(LogTest, RecordsInAnyOrderGiveAReport) {
  const std::vector<std::string> all = lines();
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    Application application({.jobs = 2, .stages = 5, .tasks = 20, .others = 2});
    for (std::size_t at = 0; at < all.size(); ++at) {
      const std::size_t line = random() % 4 == 0 ? random() % all.size() : at;
      application.apply(from_line(all[line]).value());
    }
    application.close();
    EXPECT_THAT(report_of(application), HasSubstr("\"/findings\":[")) << "seed " << seed;
  }
}

}  // namespace
}  // namespace iskra::detail::ui
