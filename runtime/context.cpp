// The methods of Context that do not depend on a record's type. Most forward to its Session.
#include <fmt/core.h>
#include <iskra/context.h>

#include <cerrno>

#include "driver/job_scope.h"
#include "driver/session.h"
#include "runtime/clusters.h"

namespace iskra {
namespace {

detail::Settings settings_from(const Conf& own) {
  detail::check_on_driver("a Context was made");
  Conf conf = detail::conf_from_environment();
  for (const auto& [key, value] : own.get_all()) conf.set(key, value);
  if (!conf.get("iskra.master")) conf.set_master("local[*]");
  if (!conf.get("iskra.app.name")) conf.set_app_name(program_invocation_short_name);
  return detail::Settings(conf);
}

}  // namespace

const std::string& Arguments::at(std::size_t index) const {
  if (index < size()) return (*this)[index];
  throw UsageError(fmt::format("{} needs at least {} argument{}, and got {}",
                               program_invocation_short_name, index + 1, index == 0 ? "" : "s",
                               size()));
}

Context::Context(const Conf& conf, Arguments args)
    : args_(std::move(args)),
      session_(std::make_shared<detail::Session>(settings_from(conf), &detail::make_cluster)) {}

Context::~Context() { stop(); }

void Context::stop() { session_->stop("the Context has ended"); }

const Conf& Context::get_conf() const { return session_->settings().conf; }
std::string Context::master() const { return get_conf().get("iskra.master").value_or(""); }
std::string Context::app_name() const { return session_->settings().app_name; }
std::string Context::application_id() const { return session_->id(); }
std::optional<std::string> Context::ui_web_url() const { return session_->ui_url(); }
int Context::default_parallelism() const { return session_->default_parallelism(); }
int Context::default_min_partitions() const { return session_->default_min_partitions(); }

detail::BroadcastId Context::add_broadcast(std::string_view bytes, std::size_t footprint) const {
  detail::check_on_driver("a broadcast was made");
  return session_->variables().add_broadcast(bytes, footprint);
}

detail::AccumulatorId Context::add_accumulator(std::unique_ptr<detail::AccumulatorCell> cell,
                                               std::string initial, CallSite site) const {
  detail::check_on_driver("an accumulator was made");
  const std::string_view file = site.file_name();
  return session_->variables().add_accumulator(
      std::move(cell), std::move(initial),
      fmt::format("{}:{}", file.substr(file.rfind('/') + 1), site.line()));
}

LongAccumulator Context::long_accumulator(CallSite site) const {
  return LongAccumulator(
      accumulator(std::pair<std::int64_t, std::int64_t>(), detail::AddFields{}, site));
}

DoubleAccumulator Context::double_accumulator(CallSite site) const {
  return DoubleAccumulator(
      accumulator(std::pair<double, std::int64_t>(), detail::AddFields{}, site));
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): Spark has these on its context.
Future<std::vector<std::int64_t>> Context::submit_map_stage(const Dependency& shuffle) const {
  if (shuffle.kind() != DependencyKind::kShuffle) {
    throw UsageError("submit_map_stage needs a shuffle dependency, and this one is narrow");
  }
  return Future<std::vector<std::int64_t>>(
      [writer = detail::Access::node(shuffle)] { return detail::run_map_stage(writer); });
}

void Context::set_job_group(const std::string& group) const { detail::job_group() = group; }
void Context::clear_job_group() const { detail::job_group().clear(); }
// NOLINTEND(readability-convert-member-functions-to-static)

std::vector<int> Context::active_job_ids() const { return session_->active_jobs(); }
void Context::cancel_job(int id) const { session_->cancel(detail::JobId{id}); }
void Context::cancel_job_group(const std::string& group) const { session_->cancel_group(group); }
void Context::cancel_all_jobs() const { session_->cancel_group(std::nullopt); }

void Context::set_checkpoint_dir(const std::string& folder) const {
  session_->set_checkpoint_dir(folder);
}
std::optional<std::string> Context::get_checkpoint_dir() const {
  return session_->checkpoint_dir();
}

}  // namespace iskra
