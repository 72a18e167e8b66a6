// What a schedule needs to know of one of its jobs.
#pragma once

#include <optional>
#include <string>

#include "kube/cron_job.h"

namespace iskra::detail::kube {

struct Run {
  RunReference job;
  std::string name_space;
  std::string owner;              // The uid of its IskraCronJob.
  std::optional<Time> scheduled;  // It is empty for a run that a user has asked for.
  Time created;
  JobPhase phase = JobPhase::kNew;
  Time completed;
  bool deleting = false;
  // Its driver has yet to stop, which can take some time after the job has ended or was deleted.
  bool has_driver = false;

  // A null object gives a run without a name.
  static Run from(const Json& object) {
    const IskraJob job = IskraJob::from(object);
    return {.job = {job.name, job.uid},
            .name_space = job.name_space,
            .owner = job.owner,
            .scheduled = job.is_manual ? std::nullopt : job.scheduled_time,
            .created = job.created,
            .phase = job.status.phase,
            .completed = parse_time(job.status.completion_time),
            .deleting = job.deleting};
  }

  // The key under which a WatchCache files the run.
  [[nodiscard]] const std::string& job_uid() const { return owner; }

  [[nodiscard]] bool has_ended() const {
    return deleting || phase == JobPhase::kComplete || phase == JobPhase::kFailed;
  }

  [[nodiscard]] bool is_active() const { return !has_ended() || has_driver; }
};

}  // namespace iskra::detail::kube
