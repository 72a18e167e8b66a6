// The driver as Python sees it: an application, and the nodes of its lineage.
#include <iskra/any_rdd.h>
#include <iskra/detail/plan/file_formats.h>
#include <iskra/detail/plan/narrow_nodes.h>
#include <iskra/detail/plan/sources.h>

#include "core/os/signals.h"
#include "driver/job_scope.h"
#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "python/native/interruptibly.h"
#include "python/native/objects.h"
#include "python/native/operators.h"
#include "python/native/worker_process.h"
#include "runtime/clusters.h"

namespace iskra::detail::python {
namespace {

using Unlocked = py::call_guard<py::gil_scoped_release>;

// The name of the Python method that the user called, and the file and line of that call.
using Origin = std::pair<std::string, std::string>;
using Strings = std::vector<std::string>;

// The result points into `origin`, which must outlive it.
UserCall call_of(const Origin& origin) { return {origin.first.c_str(), {}, false, origin.second}; }

// Wraps a function that makes a source node. Listing the input may wait for a store, so the wrapper
// runs the function interruptibly.
template <class Result, class... Arguments>
auto source(Result (*make)(Session&, Arguments...)) {
  return [make](Session& self, Arguments... arguments) {
    return interruptibly([&] { return make(self, arguments...); });
  };
}

// A node of the lineage, which Python knows as `Node`. Its records are frames of encoded objects.
class Handle : public AnyRdd {
 public:
  explicit Handle(NodePtr node) : AnyRdd(std::move(node)) {}

  [[nodiscard]] const NodePtr& node() const { return node_; }
  using AnyRdd::clear_storage_level;
  using AnyRdd::rename;

  void persist(bool memory, bool disk) const {
    using Level = StorageLevel;
    store({"persist"},
          !disk    ? Level::kMemoryOnly
          : memory ? Level::kMemoryAndDisk
                   : Level::kDiskOnly,
          format());
  }
  void checkpoint(bool local) const { mark_checkpoint({"checkpoint"}, local, format()); }

  [[nodiscard]] py::list run(const std::vector<int>& partitions) const {
    py::list results;
    for (std::string& result : interruptibly([&] { return run_partitions(node_, partitions); })) {
      results.append(bytes_of(std::exchange(result, {})));
    }
    return results;
  }

  // Calls `run` with a Sink whose job is named after this node, and ends in `writer`.
  template <class Run>
  void save(const std::string& folder, FunctionId writer, const Run& run) const {
    const Origin origin(node_->definition->operation, node_->definition->site);
    interruptibly(
        [&] { run(Sink{node_, call_of(origin), writer, folder, SaveMode::kErrorIfExists}); });
  }

 private:
  static RecordFormat format() { return {operators().same_frames, operators().same_frames}; }
};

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
// `environment`, and `code`, which is its `program`.
struct Program {
  std::vector<Handle> parents;
  int partitions;
  Strings splits;
  bool grouped;
  bool crossed;  // The node reads each pair of its two parents' partitions, as cartesian does.
  std::map<std::string, std::string> environment;
  std::string code;
};

// The definition of a node that runs a program and neither writes a shuffle nor ends a job.
NodeDefinition define_program(const Origin& origin, const Program& program) {
  const UserCall call = call_of(origin);
  NodeDefinition definition = define(
      call, program.grouped ? NodeKind::kAggregation : NodeKind::kPerPartition, operators().map,
      shipped(WorkerArguments{program.grouped, program.environment, program.code}),
      program.partitions);
  if (program.crossed) {
    const NodePtr crossed = cartesian_node(program.parents.at(0).node(),
                                           program.parents.at(1).node(), call, operators().map, {});
    definition.edges = crossed->definition->edges;
  }
  definition.splits = program.splits;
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
      .def("coalesced",
           [](const Handle& self, const Origin& origin, int partitions) {
             return Handle(coalesced_node(self.node(), call_of(origin), partitions));
           })
      .def("save_text",
           [](const Handle& self, const std::string& folder, Compression compression) {
             self.save(folder, operators().save_text,
                       [&](const Sink& sink) { save_text_file(sink, compression); });
           })
      .def("save_pickles",
           [](const Handle& self, const std::string& folder) {
             self.save(folder, operators().save_object_file,
                       [](const Sink& sink) { save_object_file(sink, kPickleType); });
           })
      .def("save_sequence_file", [](const Handle& self, const std::string& folder, ColumnKind key,
                                    ColumnKind value, Compression compression) {
        self.save(folder, operators().save_sequence_file, [&](const Sink& sink) {
          save_sequence_file(sink, pair_column(key, value), {.compression = compression});
        });
      });
}

using Application = py::class_<Session, std::shared_ptr<Session>>;

void bind_nodes(Application& application) {
  application
      .def("map_node",
           [](Session& self, const Origin& origin, const Program& program) {
             return program_node(self, define_program(origin, program), program);
           })
      .def("shuffle_node",
           [](Session& self, const Origin& origin, const Program& program, int reduce_partitions) {
             NodeDefinition definition = define_program(origin, program);
             definition.kind = NodeKind::kShuffleWriter;
             definition.function = operators().shuffle;
             definition.reduce_partitions = reduce_partitions;
             return program_node(self, std::move(definition), program);
           })
      .def("action_node",
           [](Session& self, const Origin& origin, const Program& program, bool has_effects) {
             NodeDefinition definition = define_program(origin, program);
             definition.kind = NodeKind::kAction;
             definition.function = operators().action;
             definition.has_effects = has_effects;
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
      .def("accumulator", [](Session& self) {
        return raw(self.variables().add_accumulator(make_accumulator_updates(), {}));
      });
  module.def(
      "release_broadcast",
      [](std::int64_t id, bool destroy) { release_broadcast(BroadcastId{id}, destroy); },
      Unlocked());
  module.def("accumulated_terms",
             [](std::int64_t id) { return bytes_of(accumulator_value(AccumulatorId{id})); });
}

}  // namespace

void bind_driver(py::module_& module) {
  py::enum_<Compression>(module, "Compression")
      .value("NONE", Compression::kNone)
      .value("GZIP", Compression::kGzip)
      .value("BZIP2", Compression::kBzip2)
      .value("ZSTD", Compression::kZstd)
      .value("DEFLATE", Compression::kDeflate);
  py::enum_<ColumnKind>(module, "Kind")
      .value("INT64", ColumnKind::kInt64)
      .value("DOUBLE", ColumnKind::kDouble)
      .value("BOOL", ColumnKind::kBool)
      .value("STRING", ColumnKind::kString)
      .value("BYTES", ColumnKind::kBytes)
      .value("NOTHING", ColumnKind::kNothing);
  py::class_<Program>(module, "Program")
      .def(py::init<std::vector<Handle>, int, Strings, bool, bool,
                    std::map<std::string, std::string>, std::string>());
  bind_handle(module);

  Application application(module, "Application");
  application
      .def(py::init([](const std::map<std::string, std::string>& values) {
        Conf conf;
        for (const auto& [key, value] : values) conf.set(key, value);
        const py::gil_scoped_release unlocked;
        return std::make_shared<Session>(Settings(from_spark_names(conf)), &make_cluster);
      }))
      .def("stop",
           [](Session& self) { interruptibly([&] { self.stop("the SparkContext was stopped"); }); })
      .def("note_failure", &Session::note_failure)
      .def("id", &Session::id)
      .def("ui_url", &Session::ui_url)
      .def("default_parallelism", &Session::default_parallelism)
      .def("chosen_parallelism", [](Session& self) { return self.settings().default_parallelism; })
      .def("settings", [](Session& self) { return self.settings().conf.get_all(); })
      .def("set_checkpoint_dir", &Session::set_checkpoint_dir)
      .def("checkpoint_dir", &Session::checkpoint_dir)
      .def("cancel_group", &Session::cancel_group, Unlocked());
  bind_nodes(application);
  bind_sources(application);
  bind_variables(module, application);
  module.def("note_told_to_end", &note_told_to_end);
  module.def("set_job_group", [](std::string group) { job_group() = std::move(group); });
}

}  // namespace iskra::detail::python
