// The driver as Python sees it: an application, and the nodes of its lineage.
#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/detail/plan/sampling.h>
#include <iskra/detail/plan/sources.h>

#include "core/os/signals.h"
#include "driver/driver.h"
#include "driver/rdd/save.h"
#include "engine/running_task.h"
#include "python/native/handle.h"
#include "python/native/key_samples.h"
#include "python/native/worker_process.h"
#include "runtime/clusters.h"
#include "storage/formats/arguments.h"

namespace iskra::detail::python {
namespace {

using Unlocked = py::call_guard<py::gil_scoped_release>;

using Strings = std::vector<std::string>;

// Wraps a function that makes a source node. Listing the input may wait for a store, so the wrapper
// runs the function interruptibly.
template <class Result, class... Arguments>
auto source(Result (*make)(Session&, Arguments...)) {
  return [make](Session& self, Arguments... arguments) {
    return interruptibly([&] { return make(self, arguments...); });
  };
}

// Where a save of an RDD goes, and whether it replaces only the part files that are there.
using Destination = std::tuple<std::string, SaveMode, bool>;

// Runs a job that is named after the node, and ends in `writer`.
void save(const Handle& self, const Destination& destination, FunctionId writer,
          SaveFormat format) {
  const auto& [folder, mode, replaces_only_parts] = destination;
  const Origin origin(self.node()->definition->operation, self.node()->definition->site);
  const Sink sink{self.node(), call_of(origin), writer, folder, mode};
  format.replaces_only_parts = replaces_only_parts;
  interruptibly([&] { run_save(sink, format); });
}

std::vector<NodePtr> nodes_of(const std::vector<Handle>& handles) {
  std::vector<NodePtr> nodes;
  nodes.reserve(handles.size());
  for (const Handle& handle : handles) nodes.push_back(handle.node());
  return nodes;
}

Column pair_column(ColumnKind key, ColumnKind value) {
  return {ColumnKind::kStruct, false, {}, {{key}, {value}}};
}

// A record of a pickle file is a pickled list.
constexpr const char* kPickleType = "python pickles";

// What Python passes to make a node that runs in a worker. WorkerArguments explains `grouped`,
// `join`, `environment`, and `code`, which is its `program`.
struct Program {
  std::vector<Handle> parents;
  int partitions;
  Strings splits;
  bool grouped;
  std::optional<std::pair<bool, bool>> join;
  bool allows_pieces;  // Only for a join; see JoinShape.
  bool crossed;  // The node reads each pair of its two parents' partitions, as cartesian does.
  std::map<std::string, std::string> environment;
  std::string code;
  std::vector<std::pair<std::int64_t, Origin>> steps;  // See FusedStep.
};

// The definition of a node that runs a program. The caller completes one that ends a stage.
NodeDefinition define_program(const Origin& origin, const Program& program, bool ends_stage) {
  const UserCall call = call_of(origin);
  NodeDefinition definition = define(
      call, program.grouped ? NodeKind::kAggregation : NodeKind::kPerPartition, operators().map,
      shipped(WorkerArguments{program.grouped, program.join, program.environment, program.code}),
      program.partitions);
  if (program.join) {
    const auto [keeps_left, keeps_right] = *program.join;
    // The planner cannot see what a Python node does with its parent's records, so a join may run
    // in pieces only if its own node ends the stage.
    definition.join =
        JoinShape{keeps_left, keeps_right, !keeps_left, ends_stage && program.allows_pieces};
  }
  if (program.crossed) {
    const NodePtr crossed = cartesian_node(program.parents.at(0).node(),
                                           program.parents.at(1).node(), call, operators().map, {});
    definition.edges = crossed->definition->edges;
  }
  definition.splits = program.splits;
  for (const auto& [id, step] : program.steps) {
    definition.fused_steps.push_back({id, step.first, step.second});
  }
  return definition;
}

Handle program_node(Session& session, NodeDefinition definition, const Program& program) {
  return Handle(make_node(session, std::move(definition), nodes_of(program.parents)));
}

void bind_handle(py::module_& module) {
  py::class_<Handle>(module, "Node")
      .def("id", &Handle::id)
      .def("partitions", &Handle::partitions)
      .def("rename", &Handle::rename)
      .def("persist", &Handle::persist)
      .def("unpersist", &Handle::clear_storage_level, Unlocked())
      .def("checkpoint", &Handle::checkpoint)
      .def("is_checkpointed", &Handle::is_checkpointed)
      .def("checkpoint_file", &Handle::get_checkpoint_file)
      .def("debug_string", &Handle::to_debug_string)
      .def("run", &Handle::run)
      .def("is_stored", &Handle::is_stored)
      .def("sample_keys",
           [](const Handle& self, const Origin& origin, int ranges) {
             py::list sample;
             for (const auto& [key, weight] : interruptibly(
                      [&] { return sample_encoded_keys(self.node(), call_of(origin), ranges); })) {
               sample.append(py::make_tuple(bytes_of(key), weight));
             }
             return sample;
           })
      .def("coalesced",
           [](const Handle& self, const Origin& origin, int partitions) {
             return Handle(coalesced_node(self.node(), call_of(origin), partitions));
           })
      .def("piped",
           [](const Handle& self, const Origin& origin, const Strings& command,
              const std::map<std::string, std::string>& environment, bool checks_exit_code) {
             const PipeArguments arguments{command, environment, false, checks_exit_code, false};
             return Handle(narrow_node(self.node(), call_of(origin), NodeKind::kPerPartition,
                                       operators().pipe, shipped(arguments), false));
           })
      .def("save_text",
           [](const Handle& self, const Destination& destination, Compression compression) {
             save(self, destination, operators().save_text, {.compression = compression});
           })
      .def("save_pickles",
           [](const Handle& self, const Destination& destination) {
             save(self, destination, operators().save_object_file,
                  {.arguments = shipped(ObjectFileArguments{kPickleType})});
           })
      .def("save_sequence_file", [](const Handle& self, const Destination& destination,
                                    ColumnKind key, ColumnKind value, Compression compression) {
        const SequenceWriteArguments arguments{pair_column(key, value), compression, false};
        save(self, destination, operators().save_sequence_file, {.arguments = shipped(arguments)});
      });
}

void bind_statuses(py::module_& module) {
  using Job = JobStatuses::Job;
  using Stage = JobStatuses::Stage;
  py::class_<Job>(module, "JobStatus")
      .def_readonly("group", &Job::group)
      .def_readonly("tags", &Job::tags)
      .def_readonly("stages", &Job::stages)
      .def_readonly("status", &Job::status);
  py::class_<Stage>(module, "StageStatus")
      .def_readonly("name", &Stage::name)
      .def_readonly("tasks", &Stage::tasks)
      .def_readonly("starts", &Stage::starts)
      .def_readonly("active", &Stage::active)
      .def_readonly("completed", &Stage::completed)
      .def_readonly("failed", &Stage::failed);
  py::class_<JobStatuses, std::shared_ptr<JobStatuses>>(module, "JobStatuses")
      .def(py::init([](Session& session) {
        auto statuses = std::make_shared<JobStatuses>();
        session.driver().add_listener(
            [statuses](Time /*now*/, const Notice& notice) { statuses->notice(notice); });
        return statuses;
      }))
      .def("jobs", &JobStatuses::jobs)
      .def("job", &JobStatuses::job)
      .def("stage", &JobStatuses::stage)
      .def("active_stages", &JobStatuses::active_stages);
  module.def("set_job_tags", [](std::set<std::string> tags) { job_tags() = std::move(tags); });
}

void bind_sampling(py::module_& module) {
  py::class_<Random>(module, "Random")
      .def(py::init<std::uint64_t, std::int64_t>())
      .def("fraction", &Random::fraction)
      .def("copies", &Random::copies);
  module.def("choose_positions", &choose_positions);
}

FusedWork fused_work(const NodeDefinition& node) {
  const Operators& ids = operators();
  if (node.function != ids.map && node.function != ids.shuffle && node.function != ids.action)
    return {};
  // The node that only lends its edges to a cartesian product has no arguments.
  return {true, !node.arguments.empty() && decoded<WorkerArguments>(node.arguments).grouped};
}

// `describe_script` is called only if there is to be a journal. It returns the command and the
// code.
std::shared_ptr<Session> start_application(const std::map<std::string, std::string>& values,
                                           const py::function& describe_script) {
  Conf conf;
  for (const auto& [key, value] : values) conf.set(key, value);
  Settings settings(from_spark_names(conf));
  Script script{.fused_work = &fused_work};
  if (!settings.resume_dir.empty()) {
    std::tie(script.command, script.code) =
        describe_script().cast<std::pair<Strings, std::string>>();
  }
  const py::gil_scoped_release unlocked;
  return std::make_shared<Session>(std::move(settings), &make_cluster, script);
}

using Application = py::class_<Session, std::shared_ptr<Session>>;

void bind_nodes(Application& application) {
  application
      .def("map_node",
           [](Session& self, const Origin& origin, const Program& program) {
             return program_node(self, define_program(origin, program, false), program);
           })
      .def("shuffle_node",
           [](Session& self, const Origin& origin, const Program& program, int reduce_partitions) {
             NodeDefinition definition = define_program(origin, program, true);
             definition.kind = NodeKind::kShuffleWriter;
             definition.function = operators().shuffle;
             definition.reduce_partitions = reduce_partitions;
             return program_node(self, std::move(definition), program);
           })
      .def("action_node",
           [](Session& self, const Origin& origin, const Program& program, bool has_effects) {
             NodeDefinition definition = define_program(origin, program, true);
             definition.kind = NodeKind::kAction;
             definition.function = operators().action;
             definition.has_effects = has_effects;
             definition.concatenates_results = program.allows_pieces;
             return program_node(self, std::move(definition), program);
           })
      .def("union_node",
           [](Session& /*self*/, const Origin& origin, const std::vector<Handle>& parents) {
             return Handle(union_node(nodes_of(parents), call_of(origin)));
           });
}

Tag tag_of(bool is_text) { return is_text ? Tag::kString : Tag::kBytes; }

void bind_sources(Application& application) {
  application
      .def("text_file", source(+[](Session& self, const Origin& origin, const std::string& path,
                                   int least, bool is_text) {
             const Handle lines(text_node(self, call_of(origin), path, least));
             return Handle(narrow_node(lines.node(), call_of(origin), NodeKind::kPerRecord,
                                       operators().lines, shipped(LinesArguments{tag_of(is_text)}),
                                       false));
           }))
      .def("delimited_file",
           source(+[](Session& self, const Origin& origin, const std::string& path, int least,
                      bool is_text, const std::string& delimiter) {
             const ListingPtr input = input_files(path);
             return Handle(file_node(self, call_of(origin), operators().delimited,
                                     shipped(DelimitedArguments{tag_of(is_text), delimiter}), input,
                                     input_splits(self, files_of(input), least)));
           }))
      .def("whole_files", source(+[](Session& self, const Origin& origin, const std::string& path,
                                     int least, bool is_text, bool binary) {
             return Handle(whole_files_node(self, call_of(origin), operators().whole_files,
                                            shipped(WholeFilesArguments{tag_of(is_text), binary}),
                                            path, least, binary));
           }))
      .def(
          "binary_records", source(+[](Session& self, const Origin& origin, const std::string& path,
                                       std::int64_t length) {
            const ListingPtr input = input_files(path);
            return Handle(file_node(self, call_of(origin), operators().fixed_records,
                                    shipped(FixedRecordsArguments{length}), input,
                                    record_splits(self, call_of(origin), files_of(input), length)));
          }))
      .def("pickle_file",
           source(+[](Session& self, const Origin& origin, const std::string& path, int least) {
             return Handle(object_file_node(
                 {self, call_of(origin), operators().read_object_file, path, least}, kPickleType));
           }))
      .def("sequence_file", source(+[](Session& self, const Origin& origin, const std::string& path,
                                       int least, ColumnKind key, ColumnKind value) {
             return Handle(sequence_file_node(
                 {self, call_of(origin), operators().read_sequence_file, path, least},
                 pair_column(key, value)));
           }));
}

void bind_variables(py::module_& module, Application& application) {
  application
      .def("broadcast",
           [](Session& self, std::string_view bytes) {
             // An executor holds the pickle, and its worker the value too, which is rarely smaller.
             return raw(self.variables().add_broadcast(bytes, 2 * bytes.size()));
           })
      .def(
          "show_accumulator",
          [](Session& self, std::int64_t id, const std::string& site, const std::string& value) {
            self.driver().announce(AccumulatorChanged{AccumulatorId{id}, site, value});
          },
          Unlocked())
      .def("accumulator", [](Session& self) {
        return raw(self.variables().add_accumulator(make_accumulator_updates(), {}));
      });
  module.def(
      "release_broadcast",
      [](std::int64_t id, bool destroy) { release_broadcast(BroadcastId{id}, destroy); },
      Unlocked());
  module.def("take_accumulated",
             [](std::int64_t id) { return bytes_of(take_accumulator_value(AccumulatorId{id})); });
}

}  // namespace

void bind_driver(py::module_& module) {
  py::enum_<Compression>(module, "Compression")
      .value("NONE", Compression::kNone)
      .value("GZIP", Compression::kGzip)
      .value("BZIP2", Compression::kBzip2)
      .value("ZSTD", Compression::kZstd)
      .value("DEFLATE", Compression::kDeflate)
      .value("SNAPPY", Compression::kSnappy);
  py::enum_<SaveMode>(module, "SaveMode")
      .value("ERROR", SaveMode::kErrorIfExists)
      .value("OVERWRITE", SaveMode::kOverwrite)
      .value("APPEND", SaveMode::kAppend)
      .value("OVERWRITE_PARTITIONS", SaveMode::kOverwritePartitions);
  py::enum_<ColumnKind>(module, "Kind")
      .value("INT8", ColumnKind::kInt8)
      .value("INT16", ColumnKind::kInt16)
      .value("INT32", ColumnKind::kInt32)
      .value("INT64", ColumnKind::kInt64)
      .value("FLOAT", ColumnKind::kFloat)
      .value("DOUBLE", ColumnKind::kDouble)
      .value("BOOL", ColumnKind::kBool)
      .value("STRING", ColumnKind::kString)
      .value("BYTES", ColumnKind::kBytes)
      .value("DATE", ColumnKind::kDate)
      .value("TIMESTAMP", ColumnKind::kTimestamp)
      .value("DECIMAL", ColumnKind::kDecimal)
      .value("NOTHING", ColumnKind::kNothing)
      .value("LIST", ColumnKind::kList)
      .value("MAP", ColumnKind::kMap)
      .value("STRUCT", ColumnKind::kStruct);
  py::class_<Program>(module, "Program")
      .def(py::init<std::vector<Handle>, int, Strings, bool, std::optional<std::pair<bool, bool>>,
                    bool, bool, std::map<std::string, std::string>, std::string,
                    decltype(Program::steps)>());
  bind_handle(module);

  Application application(module, "Application");
  application.def(py::init(&start_application))
      .def("stop",
           [](Session& self) { interruptibly([&] { self.stop("the SparkContext was stopped"); }); })
      .def("note_failure", &Session::note_failure)
      .def("id", &Session::id)
      .def("retry_token", &Session::retry_token)
      .def("ui_url", &Session::ui_url)
      .def("default_parallelism", &Session::default_parallelism)
      .def("chosen_parallelism", [](Session& self) { return self.settings().default_parallelism; })
      .def("settings", [](Session& self) { return self.settings().conf.get_all(); })
      .def("set_checkpoint_dir", &Session::set_checkpoint_dir)
      .def("checkpoint_dir", &Session::checkpoint_dir)
      .def(
          "cancel_job", [](Session& self, int job) { self.cancel(static_cast<JobId>(job)); },
          Unlocked())
      .def("cancel_group", &Session::cancel_group, Unlocked());
  bind_statuses(module);
  bind_sampling(module);
  bind_nodes(application);
  bind_sources(application);
  bind_variables(module, application);
  module.def("ignore_in_content", &ignore_in_content);
  module.def("note_told_to_end", &note_told_to_end);
  module.def("set_job_group", [](std::string group) { job_group() = std::move(group); });
  module.def("set_job_description", [](std::string text) { job_description() = std::move(text); });
}

}  // namespace iskra::detail::python
