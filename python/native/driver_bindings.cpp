// The driver as Python sees it: an application, and the nodes of its lineage.
#include <iskra/any_rdd.h>
#include <iskra/detail/file_formats.h>
#include <iskra/detail/sources.h>
#include <iskra/rdd/narrow.h>

#include "core/signals.h"
#include "driver/job_scope.h"
#include "driver/lineage.h"
#include "driver/session.h"
#include "python/native/interruptibly.h"
#include "python/native/objects.h"
#include "python/native/operators.h"
#include "python/native/worker_process.h"
#include "runtime/clusters.h"
#include "storage/compression.h"

namespace iskra::detail::python {
namespace {

using Unlocked = py::call_guard<py::gil_scoped_release>;

// A method's name, and the file and line of its call.
using Origin = std::pair<std::string, std::string>;
using Strings = std::vector<std::string>;

Step step_of(const Origin& origin) { return {origin.first.c_str(), {}}; }

// A source, which lists its input, as a function that does so interruptibly.
template <class Result, class... Arguments>
auto source(Result (*make)(Session&, Arguments...)) {
  return [make](Session& self, Arguments... arguments) {
    return interruptibly([&] { return make(self, arguments...); });
  };
}

class Handle : public AnyRdd {
 public:
  Handle(NodePtr node, const Origin& origin) : AnyRdd(std::move(node)) {
    auto definition = std::make_shared<NodeDefinition>(*node_->definition);
    std::tie(definition->operation, definition->site) = origin;
    node_->definition = std::move(definition);
  }

  [[nodiscard]] const NodePtr& node() const { return node_; }
  using AnyRdd::rename;
  using AnyRdd::unstore;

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
    for (std::string& result : interruptibly([&] { return run_part(node_, partitions); })) {
      results.append(bytes_of(std::exchange(result, {})));
    }
    return results;
  }

  // `arguments` are those of the format's writer.
  void save(const std::string& folder, FunctionId writer, Compression compression,
            const std::string& arguments) const {
    interruptibly([&] {
      node_->session->save(
          folder, SaveMode::kErrorIfExists, ending_of(compression),
          [&](const std::string& staging) {
            const NodeDefinition& origin = *node_->definition;
            NodeDefinition end{origin.operation, origin.site, writer,
                               encoded(std::pair(staging, compression)) + arguments, partitions()};
            return run_part(make_node(*node_->session, std::move(end), {node_}),
                            all_partitions(node_));
          });
    });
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

struct Program {
  std::vector<Handle> parents;
  int partitions;
  Strings splits;
  bool grouped;
  bool crossed;  // It reads each pair of its two parents' partitions.
  std::map<std::string, std::string> environment;
  std::string code;
};

Handle program_node(Session& session, const Origin& origin, const Program& program,
                    FunctionId function, int blocks, bool has_effects) {
  const WorkerOptions options{program.grouped, program.environment};
  NodeDefinition definition{{}, {}, function, encoded(options) + program.code, program.partitions};
  if (program.crossed) {
    const NodePtr crossed = cartesian_node(
        program.parents.at(0).node(), program.parents.at(1).node(), step_of(origin), function, {});
    definition.edges = crossed->definition->edges;
  }
  definition.splits = program.splits;
  definition.holds = program.grouped ? Holds::kTable : Holds::kNothing;
  definition.writes_shuffle = function == operators().shuffle;
  definition.blocks = blocks;
  definition.has_effects = has_effects;
  return {make_node(session, std::move(definition), nodes_of(program.parents)), origin};
}

void bind_handle(py::module_& module) {
  py::class_<Handle>(module, "Node")
      .def("id", &Handle::id)
      .def("partitions", &Handle::partitions)
      .def("rename", &Handle::rename)
      .def("persist", &Handle::persist)
      .def("unpersist", &Handle::unstore, Unlocked())
      .def("checkpoint", &Handle::checkpoint)
      .def("is_checkpointed", &Handle::is_checkpointed)
      .def("checkpoint_file", &Handle::get_checkpoint_file)
      .def("debug_string", &Handle::to_debug_string)
      .def("run", &Handle::run)
      .def("coalesced",
           [](const Handle& self, const Origin& origin, int partitions) {
             return Handle(coalesced_node(self.node(), step_of(origin), partitions), origin);
           })
      .def("save_text",
           [](const Handle& self, const std::string& folder, Compression compression) {
             self.save(folder, operators().save_text, compression, {});
           })
      .def("save_pickles",
           [](const Handle& self, const std::string& folder) {
             self.save(folder, operators().save_object_file, {},
                       encoded(std::string_view(kPickleType)));
           })
      .def("save_sequence_file", [](const Handle& self, const std::string& folder, ColumnKind key,
                                    ColumnKind value, Compression compression) {
        self.save(folder, operators().save_sequence_file, {},
                  encoded(std::tuple(pair_column(key, value), compression, false)));
      });
}

using Application = py::class_<Session, std::shared_ptr<Session>>;

void bind_nodes(Application& application) {
  application
      .def("map_node",
           [](Session& self, const Origin& origin, const Program& program) {
             return program_node(self, origin, program, operators().map, 0, false);
           })
      .def("shuffle_node",
           [](Session& self, const Origin& origin, const Program& program, int blocks) {
             return program_node(self, origin, program, operators().shuffle, blocks, false);
           })
      .def("action_node",
           [](Session& self, const Origin& origin, const Program& program, bool has_effects) {
             return program_node(self, origin, program, operators().action, 0, has_effects);
           })
      .def("union_node",
           [](Session& /*self*/, const Origin& origin, const std::vector<Handle>& parents) {
             return Handle(union_node(nodes_of(parents), step_of(origin)), origin);
           });
}

void bind_sources(Application& application) {
  static const auto kTag = [](bool is_text) {
    return encoded(is_text ? Tag::kString : Tag::kBytes);
  };
  application
      .def("text_file", source(+[](Session& self, const Origin& origin, const std::string& path,
                                   int least, bool is_text) {
             const Handle lines(text_node(self, step_of(origin), path, least), origin);
             return Handle(narrow_node(lines.node(), step_of(origin), operators().lines,
                                       kTag(is_text), false),
                           origin);
           }))
      .def("delimited_file",
           source(+[](Session& self, const Origin& origin, const std::string& path, int least,
                      bool is_text, const std::string& delimiter) {
             const ListingPtr input = input_files(path);
             return Handle(file_node(self, step_of(origin), operators().delimited,
                                     kTag(is_text) + encoded(delimiter), input,
                                     input_splits(self, files_of(input), least)),
                           origin);
           }))
      .def("whole_files", source(+[](Session& self, const Origin& origin, const std::string& path,
                                     int least, bool is_text, bool binary) {
             return Handle(whole_files_node(self, step_of(origin), operators().whole_files,
                                            kTag(is_text) + encoded(binary), path, least, binary),
                           origin);
           }))
      .def("binary_records", source(+[](Session& self, const Origin& origin,
                                        const std::string& path, std::int64_t length) {
             const ListingPtr input = input_files(path);
             return Handle(file_node(self, step_of(origin), operators().records,
                                     kTag(false) + encoded(length), input,
                                     record_splits(self, step_of(origin), files_of(input), length)),
                           origin);
           }))
      .def("pickle_file",
           source(+[](Session& self, const Origin& origin, const std::string& path, int least) {
             return Handle(object_file_node(
                               {self, step_of(origin), operators().read_object_file, path, least},
                               kPickleType),
                           origin);
           }))
      .def("sequence_file", source(+[](Session& self, const Origin& origin, const std::string& path,
                                       int least, ColumnKind key, ColumnKind value) {
             return Handle(sequence_file_node(
                               {self, step_of(origin), operators().read_sequence_file, path, least},
                               pair_column(key, value)),
                           origin);
           }));
}

void bind_variables(py::module_& module, Application& application) {
  application
      .def("broadcast",
           [](Session& self, std::string bytes) {
             return raw(self.variables().add_broadcast(std::move(bytes)));
           })
      .def("accumulator",
           [](Session& self) { return raw(self.variables().add_accumulator(make_terms(), {})); });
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
