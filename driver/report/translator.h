// Turns the scheduler's notices into the records of the UI and the event log, without secrets. The
// Monitor owns the Translator, and one thread at a time may call it.
#pragma once

#include <set>

#include "driver/report/secrets.h"
#include "driver/scheduler/scheduler_io.h"
#include "ui/model/records.h"

namespace iskra::detail::ui {

// The record of a skewed partition, which the driver's log describes as the UI does.
record::SkewFound record_of(const SkewFound& notice);

class Translator {
 public:
  using Event = std::optional<Record::Event>;

  explicit Translator(const Secrets& secrets) : secrets_(secrets) {}

  // The event to record for a notice, or nothing if the notice needs no record.
  Event translate(const Notice& notice) {
    return std::visit([this](const auto& held) { return this->on(held); }, notice);
  }
  // Whether any job is running.
  [[nodiscard]] bool has_jobs() const { return !jobs_.empty(); }

 private:
  Event on(const JobStarted& notice);
  Event on(const JobEnded& notice);
  static Event on(const StageStarted& notice);
  static Event on(const TasksPlanned& notice);
  static Event on(const SkewFound& notice) { return record_of(notice); }
  static Event on(const OutputLost& notice);
  static Event on(const AccumulatorChanged& notice);
  static Event on(const StageEnded& notice);
  static Event on(const TaskStarted& notice);
  [[nodiscard]] Event on(const TaskFinished& notice) const;
  static Event on(const TaskKilled& notice);
  static Event on(const ExecutorJoined& notice);
  [[nodiscard]] Event on(const ExecutorLeaving& notice) const;
  [[nodiscard]] Event on(const ExecutorLost& notice) const;
  Event on(const BlockKept& notice);
  static Event on(const BlockGone& notice);
  Event on(const DropRdd& notice);
  static Event on(const RolledBack& notice);
  [[nodiscard]] Event on(const Resumed& notice) const;
  static Event on(const Tick& /*notice*/) { return std::nullopt; }

  [[nodiscard]] record::Stage outline(const Plan& plan, const StageInfo& stage) const;
  [[nodiscard]] std::string text_of(const std::optional<std::string>& error) const;

  const Secrets& secrets_;
  std::set<JobId> jobs_;
  std::set<RddId> cached_;
};

}  // namespace iskra::detail::ui
