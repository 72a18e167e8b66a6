// The scheduler's step, and what it does on the events of jobs and RDDs.
#include "driver/scheduler/scheduler.h"

#include "driver/scheduler/planner.h"

namespace iskra::detail {

Effects Scheduler::step(Time now, Event event) {
  now_ = now;
  std::visit([this](auto& held) { on(held); }, event);
  while (std::exchange(must_replan_, false)) replan();
  fill_slots();
  for (const Command& command : effects_.commands) {
    if (const auto* drop = std::get_if<DropRdd>(&command)) effects_.notices.emplace_back(*drop);
  }
  return std::exchange(effects_, {});
}

void Scheduler::on(JobSubmitted& event) {
  const Plan& plan = *event.plan;
  outputs_.add_plan(plan);
  Job& job = jobs_[plan.id];
  job.plan = event.plan;
  JobStarted notice{.job = plan.id, .plan = event.plan};
  for (const StageCut& cut : cut_stages(plan)) {
    const Stage& stage = add_stage(plan, cut.end, event.partitions);
    job.stages.push_back(stage.id);
    const NodeDefinition& end = *plan.nodes[cut.end].definition;
    const int tasks = stage.shuffle ? end.partitions : static_cast<int>(event.partitions.size());
    StageInfo& info = notice.stages.emplace_back(StageInfo{stage.id,
                                                           describe(end),
                                                           stage.shuffle,
                                                           tasks,
                                                           {},
                                                           cut.end,
                                                           stage.shuffle && is_complete(stage)});
    for (const int parent : cut.parents) {
      info.parents.push_back(shuffle_stages_.at(plan.nodes[parent].shuffle()));
    }
  }
  effects_.notices.emplace_back(std::move(notice));
  const Stage& last = stages_.at(job.stages.back());
  if (!last.shuffle) {
    job.results.resize(event.partitions.size());
    job.missing_results = static_cast<int>(event.partitions.size());
  }
  if (outdated_.contains(job.end().id)) return fail_if_outdated(plan.id);
  if (is_complete(last)) return finish_job({plan.id});
  activate(last.id);
}

void Scheduler::on(JobAborted& event) {
  if (jobs_.contains(event.job)) finish_job({event.job, event.reason, event.cancelled});
}

void Scheduler::on(RddUnpersisted& event) {
  if (outputs_.blocks().remove_copies(event.rdd))
    effects_.commands.emplace_back(DropRdd{event.rdd});
  must_replan_ = true;
}

void Scheduler::on(RddsReleased& event) {
  for (const RddId rdd : event.rdds) {
    handed_out_.erase(rdd);
    outdated_.erase(rdd);
    if (outputs_.release(rdd)) effects_.commands.emplace_back(DropRdd{rdd});
  }
}

void Scheduler::on(Tick& event) {
  end_overdue_tasks();
  speculate();
  hand_offs_.advance(outputs_, executors_,
                     attempts_.empty() ? next_attempt_ : attempts_.begin()->first,
                     effects_.commands);
  effects_.notices.emplace_back(event);
}

}  // namespace iskra::detail
