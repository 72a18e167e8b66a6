// The times of schedules, and the pure reconciler of an IskraCronJob, by a clock that the test
// sets.
#include <gmock/gmock.h>

#include <random>

#include "iskra/error.h"
#include "operator/schedule/schedule_reconciler.h"
#include "operator/schedule/timetable.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The next times after `start` as the zone reads them, without their years and seconds.
std::vector<std::string> times(const char* schedule, const char* zone, const char* start,
                               int count) {
  const Timetable timetable(schedule, zone);
  std::vector<std::string> found;
  for (Time time = parse_time(start); std::ssize(found) < count;) {
    const Time before = std::exchange(time, timetable.next_after(time));
    EXPECT_EQ(timetable.last_until(time), time);
    EXPECT_LE(timetable.last_until(time - 1s), before);
    found.push_back(format_in_zone(time, zone).erase(16, 3).substr(5));
  }
  return found;
}

TEST(Timetable, ReadsWhatACronJobReads) {
  const auto next = [](const char* schedule) {  // From a Friday.
    return times(schedule, "", "2027-01-01T00:00:00Z", 2);
  };
  EXPECT_THAT(next("*/20 * * * *"), ElementsAre("01-01T00:20+00:00", "01-01T00:40+00:00"));
  EXPECT_THAT(next(" 5/50\t3-9/4 ? * * "), ElementsAre("01-01T03:05+00:00", "01-01T03:55+00:00"));
  EXPECT_THAT(next("0 2 * Feb,MAR mon-tue"), ElementsAre("02-01T02:00+00:00", "02-02T02:00+00:00"));
  EXPECT_THAT(next("@weekly"), ElementsAre("01-03T00:00+00:00", "01-10T00:00+00:00"));
  EXPECT_THAT(next("0 0 29 2 *"), ElementsAre("02-29T00:00+00:00", "02-29T00:00+00:00"));
  // A day of the month and a day of the week are alternatives, even with a step.
  EXPECT_THAT(next("0 0 2 * 1"), ElementsAre("01-02T00:00+00:00", "01-04T00:00+00:00"));
  EXPECT_THAT(next("0 0 */2 * 1"), ElementsAre("01-03T00:00+00:00", "01-04T00:00+00:00"));
}

TEST(Timetable, SaysWhatIsWrong) {
  for (const auto& [schedule, words] : {std::pair{"* * * *", "five fields"},
                                        {"", "five fields"},
                                        {"@every 1h", "five fields"},
                                        {"60 * * * *", "'60' is no minute"},
                                        {"0 0 * * 7", "no day of the week"},
                                        {"0 9-3 * * *", "ends before"},
                                        {"*/0 * * * *", "no range"},
                                        {"1,,2 * * * *", "no minute"},
                                        {"0 0 30 2 *", "never runs"}}) {
    EXPECT_THAT([text = schedule] { (void)Timetable(text, ""); },
                testing::ThrowsMessage<ConfigError>(HasSubstr(words)));
  }
  for (const char* zone : {"Mars/Olympus", "localtime", "Europe/../UTC", "Europe", "+01:00"}) {
    EXPECT_THROW((void)Timetable("@daily", zone), ConfigError) << zone;
  }
}

TEST(Timetable, AChangeOfTheClocksNeitherSkipsNorDoublesARun) {
  EXPECT_THAT(times("30 2 * * *", "Europe/Berlin", "2027-03-27T00:00:00Z", 3),
              ElementsAre("03-27T02:30+01:00", "03-28T03:30+02:00", "03-29T02:30+02:00"));
  EXPECT_THAT(times("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z", 2),
              ElementsAre("10-31T02:30+02:00", "11-01T02:30+01:00"));
  EXPECT_THAT(times("30 * * * *", "Europe/Berlin", "2027-10-31T00:00:00Z", 3),
              ElementsAre("10-31T02:30+02:00", "10-31T02:30+01:00", "10-31T03:30+01:00"));
  EXPECT_THAT(times("30 * * * *", "Europe/Berlin", "2027-03-28T00:00:00Z", 2),
              ElementsAre("03-28T01:30+01:00", "03-28T03:30+02:00"));
}

// These zones change their clocks at midnight, or by half an hour.
TEST(Timetable, ADailyScheduleRunsOnceOnEachDayOfAYear) {
  for (const char* zone : {"America/Havana", "America/Santiago", "Australia/Lord_Howe"}) {
    for (const char* schedule : {"0 0 * * *", "15 2 * * *", "45 1 * * *", "30 23 * * *"}) {
      std::set<std::string> days;
      for (const std::string& time : times(schedule, zone, "2025-01-01T12:00:00Z", 365))
        days.insert(time.substr(0, 5));
      EXPECT_EQ(days.size(), 365) << schedule << " in " << zone;
    }
  }
}

// Plays the API server for one schedule, which was created at noon and runs at 02:00.
struct ScheduleTest : testing::Test {
  using Run = kube::Run;  // A test has a method of this name.

  ScheduleTest() { settle(); }

  void perform(const ScheduleAction& action) {
    if (const auto* write = std::get_if<WriteCronStatus>(&action)) cron_job.status = write->status;
    if (const auto* deletion = std::get_if<DeleteRun>(&action))
      std::erase_if(seen.runs, [&](const Run& run) { return run.job == deletion->run; });
    const auto* start = std::get_if<StartRun>(&action);
    const auto name_of_run = [](const Run& run) { return run.job.name; };
    if (start == nullptr || std::ranges::count(seen.runs, start->name, name_of_run) != 0) return;
    seen.runs.push_back({.job = {start->name, std::to_string(++runs_created)},
                         .scheduled = start->scheduled,
                         .created = seen.now});
  }

  void settle() {
    for (int pass = 0; pass < 5; ++pass) {
      for (const ScheduleAction& action : reconcile_schedule(seen)) perform(action);
    }
  }

  void pass(std::chrono::seconds time) {
    seen.now += time;
    settle();
  }

  void end_runs(JobPhase phase = JobPhase::kComplete) {
    for (Run& run : seen.runs) {
      if (run.has_ended()) continue;
      run.phase = phase;
      run.completed = seen.now;
    }
  }

  // The days of January for which runs exist.
  [[nodiscard]] std::vector<int> days() const {
    std::vector<int> found;
    found.reserve(seen.runs.size());
    for (const Run& run : seen.runs)
      found.push_back(std::stoi(format_time(*run.scheduled).substr(8)));
    return found;
  }

  const Time noon = parse_time("2027-01-01T12:00:00Z");
  ObservedSchedule seen{.cron_job = {.name = "nightly",
                                     .generation = 1,
                                     .created = noon,
                                     .schedule = "0 2 * * *",
                                     .successful_history = 3,
                                     .failed_history = 1},
                        .now = noon};
  IskraCronJob& cron_job = seen.cron_job;
  int runs_created = 0;
};

TEST_F(ScheduleTest, StartsARunAtItsTimeAndNotBefore) {
  EXPECT_EQ(reconcile_schedule(seen), ScheduleActions{RequeueAt{noon + 14h}});
  EXPECT_EQ(cron_job.status.next_schedule_time, noon + 14h);
  pass(14h - 1s);
  EXPECT_THAT(days(), IsEmpty());
  pass(1s);
  EXPECT_THAT(days(), ElementsAre(2));
  EXPECT_EQ(cron_job.status.last_schedule_time, noon + 14h);
  EXPECT_THAT(cron_job.status.active, ElementsAre(RunReference{"nightly-29980920", "1"}));
  end_runs();
  pass(1h);
  EXPECT_THAT(cron_job.status.active, IsEmpty());
  EXPECT_EQ(cron_job.status.last_successful_time, noon + 14h);
  EXPECT_EQ(IskraCronJob::from({{"status", cron_job.status.to_json()}}).status, cron_job.status);
}

TEST_F(ScheduleTest, AfterAnOutageOnlyTheLatestRunStarts) {
  pass(24h * 20);
  EXPECT_THAT(days(), ElementsAre(21));
}

TEST_F(ScheduleTest, ARunThatIsTooLateIsMissedVisibly) {
  cron_job.starting_deadline = 60s;
  pass(14h + 61s);
  EXPECT_THAT(days(), IsEmpty());
  EXPECT_EQ(cron_job.status.reason, "Missed");
  cron_job.starting_deadline = 24h;
  pass(1s);
  EXPECT_THAT(days(), IsEmpty());
  pass(24h);
  EXPECT_THAT(days(), ElementsAre(3));
  EXPECT_EQ(cron_job.status.reason, "Scheduled");
}

TEST_F(ScheduleTest, ASuspendedScheduleCatchesUpWithOneRun) {
  cron_job.suspend = true;
  for (int day = 0; day < 3; ++day) pass(24h);
  EXPECT_THAT(days(), IsEmpty());
  cron_job.suspend = false;
  settle();
  EXPECT_THAT(days(), ElementsAre(4));
}

TEST_F(ScheduleTest, ARunThatASuspensionHasMadeLateIsNotMissed) {
  cron_job.starting_deadline = 60s;
  cron_job.suspend = true;
  settle();
  cron_job.suspend = false;
  pass(24h);
  EXPECT_THAT(days(), IsEmpty());
  EXPECT_EQ(cron_job.status.reason, "Scheduled");
}

TEST_F(ScheduleTest, RunsOverlapOnlyWithAllow) {
  pass(24h);
  pass(24h);
  EXPECT_THAT(days(), ElementsAre(2, 3));
  cron_job.concurrency = ConcurrencyPolicy::kForbid;
  pass(24h);
  EXPECT_EQ(cron_job.status.reason, "RunActive");
  end_runs(JobPhase::kComplete);
  seen.runs[0].has_driver = true;
  settle();
  EXPECT_THAT(days(), ElementsAre(2, 3));
  seen.runs[0].has_driver = false;
  settle();
  EXPECT_THAT(days(), ElementsAre(2, 3, 4));
}

TEST_F(ScheduleTest, ARunByHandCountsForForbidButNotAsTheDaysRun) {
  cron_job.concurrency = ConcurrencyPolicy::kForbid;
  seen.runs.push_back({.job = {"nightly-m1", "m"}, .created = noon});
  pass(14h);
  EXPECT_EQ(seen.runs.size(), 1);
  end_runs();
  settle();
  EXPECT_EQ(seen.runs.size(), 2);
}

TEST_F(ScheduleTest, ReplaceWaitsForTheEarlierDriverToStop) {
  cron_job.concurrency = ConcurrencyPolicy::kReplace;
  pass(24h);
  seen.now += 24h;
  perform(reconcile_schedule(seen).front());
  EXPECT_THAT(reconcile_schedule(seen), Contains(ScheduleAction(DeleteRun{seen.runs[0].job})));
  seen.runs[0].deleting = seen.runs[0].has_driver = true;
  settle();
  EXPECT_THAT(days(), ElementsAre(2));
  seen.runs.clear();
  settle();
  EXPECT_THAT(days(), ElementsAre(3));
}

TEST_F(ScheduleTest, KeepsTheLatestRunsOfEachOutcome) {
  for (int day = 2; day <= 9; ++day) {
    pass(24h);
    end_runs(day % 3 == 0 ? JobPhase::kFailed : JobPhase::kComplete);
  }
  settle();
  EXPECT_THAT(days(), ElementsAre(5, 7, 8, 9));
}

TEST_F(ScheduleTest, AnEditedScheduleDoesNotRepeatTheDaysRun) {
  pass(24h);
  cron_job.schedule = "0 3 * * *";
  ++cron_job.generation;
  settle();
  EXPECT_THAT(days(), ElementsAre(2));
  pass(15h);
  EXPECT_THAT(days(), ElementsAre(2, 3));
}

TEST_F(ScheduleTest, AClockThatIsSetBackRepeatsNoRun) {
  pass(14h);
  seen.runs.clear();
  pass(-1h);
  pass(2h);
  EXPECT_EQ(runs_created, 1);
}

TEST_F(ScheduleTest, ShowsABadScheduleAndARefusal) {
  cron_job.time_zone = "Mars/Olympus";
  pass(24h);
  EXPECT_EQ(cron_job.status.reason, "InvalidSchedule");
  EXPECT_THAT(cron_job.status.message, HasSubstr("Mars/Olympus"));
  cron_job.time_zone.clear();
  settle();
  seen.refusal = "exceeded quota";
  pass(24h);
  EXPECT_EQ(cron_job.status.reason, "RunNotCreated");
  seen.refusal.reset();
  settle();
  EXPECT_THAT(days(), ElementsAre(3));
}

// The operator dies after any action, and runs are deleted at any moment. A run starts when the job
// reconciler's rule lets it.
TEST_F(ScheduleTest, EachRunStartsExactlyOnceWheneverTheOperatorDies) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    seen.now += 24h;
    std::set<std::string> started;
    for (int step = 0; step < 100; ++step) {
      for (const ScheduleAction& action : reconcile_schedule(seen)) {
        if (random() % 3 == 0) break;
        perform(action);
      }
      for (const Run& run : seen.runs) {
        if (run.scheduled <= cron_job.status.last_schedule_time) started.insert(run.job.uid);
      }
      if (random() % 2 == 0 || step == 99) seen.runs.clear();
    }
    EXPECT_EQ(started.size(), 1) << "seed " << seed;
  }
}

}  // namespace
}  // namespace iskra::detail::kube
