// The driver's side of DataFrames as Python sees it: the files of a table, and the nodes of rows.
#include <fmt/core.h>
#include <iskra/detail/plan/sources.h>
#include <iskra/text.h>

#include "driver/rdd/save.h"
#include "python/native/frames/row_nodes.h"
#include "python/native/handle.h"
#include "storage/formats/arguments.h"
#include "storage/formats/parquet/footers.h"
#include "storage/formats/spark/formats.h"
#include "storage/formats/spark/inferred_types.h"
#include "storage/formats/spark/values.h"
#include "storage/table/delta/table.h"
#include "storage/table/listed_input.h"
#include "storage/table/partition_names.h"
#include "storage/table/splits.h"

namespace iskra::detail::python {
namespace {

using Options = std::map<std::string, std::string>;

TableQuery query_for(const Column& row) { return TableQuery::of(row, {}, {}); }

NodePtr parquet_rows_node(Session& session, const UserCall& call, const TableQuery& query,
                          const ListingPtr& input) {
  return file_node(session, call, Registered<&read_parquet_rows>::kId, shipped(query), input,
                   row_group_splits(*input, query, {}));
}

// Reads the same row groups as a node of parquet_rows_node, but only these of its columns.
NodePtr with_fewer_columns(const NodePtr& whole, const std::vector<std::size_t>& columns) {
  NodeDefinition definition = *whole->definition;
  const Column all = unshipped<TableQuery>(definition.arguments).row;
  Column row{ColumnKind::kStruct};
  for (const std::size_t index : columns) row.children.push_back(all.children.at(index));
  definition.arguments = shipped(query_for(row));
  for (std::string& bytes : definition.splits) {
    auto split = decoded<ListedSplit>(bytes);
    for (GivenValue& given : split.given)
      given.column = std::ranges::find(columns, given.column) - columns.begin();
    std::erase_if(split.given,
                  [&](const GivenValue& given) { return given.column == columns.size(); });
    bytes = encoded(split);
  }
  NodePtr node = make_node(session_of(whole), std::move(definition));
  node->input = whole->input;
  return node;
}

// The files that a reader's paths name, as they were when this was made.
class TableFiles {
 public:
  // The partition folders are those below `base`, or if that is empty below what the paths name.
  TableFiles(std::shared_ptr<Session> session, const std::string& paths, const std::string& base)
      : session_(std::move(session)), listing_(list_table(paths, {})) {
    const std::string root = base.empty() ? "" : file_system_for(base).resolve(base);
    for (std::size_t i = 0; i < listing_.files.size(); ++i) {
      const std::string& path = listing_.files[i].path;
      if (!root.empty() && !lies_below(path, root))
        throw UsageError(fmt::format("{} does not lie in the basePath {}", path, root));
      std::vector<PartitionName>& names = partitions_.emplace_back();
      const std::string_view below =
          std::string_view(path).substr(root.empty() ? listing_.named_lengths[i] : root.size());
      for (const std::string_view folder : split(below.substr(0, below.rfind('/') + 1), '/')) {
        if (std::optional<PartitionName> name = parse_partition_name(folder))
          names.push_back(std::move(*name));
      }
    }
  }

  // For each file, its path, and the column and the text of each of its partition folders.
  [[nodiscard]] auto files() const {
    using Folders = std::vector<std::pair<std::string, std::optional<std::string>>>;
    std::vector<std::pair<std::string, Folders>> all;
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      Folders& folders = all.emplace_back(listing_.files[i].path, Folders()).second;
      for (const PartitionName& name : partitions_[i]) folders.emplace_back(name.column, name.text);
    }
    return all;
  }

  [[nodiscard]] NodePtr parquet_node(const UserCall& call, const Column& row) const {
    const TableQuery query = query_for(row);
    return parquet_rows_node(*session_, call, query, listing_for(query));
  }

  [[nodiscard]] NodePtr text_node(const UserCall& call, const std::string& format,
                                  const spark::ReadArguments& arguments) const {
    const FunctionId read = format == "csv"    ? Registered<&spark::read_csv>::kId
                            : format == "json" ? Registered<&spark::read_json>::kId
                                               : Registered<&spark::read_text>::kId;
    return split_node(call, read, shipped(arguments), arguments.options,
                      listing_for(arguments.query));
  }

  // Runs jobs, and returns what they show of the columns; see infer_csv.
  [[nodiscard]] Column infer(const UserCall& call, bool is_csv,
                             const spark::Options& options) const {
    const NodePtr source = split_node(
        call, is_csv ? Registered<&spark::infer_csv>::kId : Registered<&spark::infer_json>::kId,
        shipped(options), options, listing_for({}));
    const NodePtr action = collect_action(source, call);
    Column row{ColumnKind::kStruct};
    if (is_csv && !options.flag("inferschema")) {
      for (int next = 0; row.children.empty() && next < partitions_of(source); ++next)
        row = decoded<Column>(run_partitions(action, {next}).front());
      return row;
    }
    for (const std::string& result : run_partitions(action, all_partitions(source))) {
      const auto seen = decoded<Column>(result);
      if (is_csv) {
        widen_by_position(row, seen);
      } else {
        spark::widen(row, seen);
      }
    }
    return row;
  }

 private:
  // The first split with a first row names the columns.
  static void widen_by_position(Column& row, const Column& seen) {
    const bool takes_names = row.children.empty() || row.children.front().name.empty();
    row.children.resize(std::max(row.children.size(), seen.children.size()));
    for (std::size_t i = 0; i < seen.children.size(); ++i) {
      spark::widen(row.children[i], seen.children[i]);
      if (takes_names) row.children[i].name = seen.children[i].name;
    }
  }

  [[nodiscard]] ListingPtr listing_for(const TableQuery& query) const {
    auto listing = std::make_shared<Listing>(listing_);
    for (std::size_t i = 0; i < partitions_.size(); ++i) {
      for (const PartitionName& name : partitions_[i]) {
        if (const std::optional<std::size_t> column = query.find(name.column))
          listing->given[i].push_back({*column, name.text});
      }
    }
    return listing;
  }

  // As in Spark SQL, a small file is not cut, whatever the parallelism.
  [[nodiscard]] NodePtr split_node(const UserCall& call, FunctionId function, std::string arguments,
                                   const spark::Options& options, const ListingPtr& input) const {
    constexpr std::int64_t kLeastSplit = std::int64_t{4} << 20;
    const auto most = static_cast<std::int64_t>(session_->settings().local_block_size);
    std::int64_t size = std::max(split_size(input->files, session_->default_parallelism(), most),
                                 std::min(kLeastSplit, most));
    if (options.flag("multiline") || options.flag("wholetext"))
      size = std::max(total_size(input->files), size);
    return file_node(*session_, call, function, std::move(arguments), input,
                     make_splits(input->files, size, SplitPolicy::kUncompressedFiles));
  }

  std::shared_ptr<Session> session_;
  Listing listing_;
  std::vector<std::vector<PartitionName>> partitions_;  // For each file, outermost first.
};

void bind_table_sources(py::module_& module) {
  py::class_<TableFiles>(module, "TableFiles")
      .def(py::init([](const std::shared_ptr<Session>& session, const std::string& paths,
                       const std::string& base) {
        return interruptibly([&] { return TableFiles(session, paths, base); });
      }))
      .def("files", &TableFiles::files)
      .def("infer",
           [](const TableFiles& self, const Origin& origin, bool is_csv, const Options& options) {
             return interruptibly([&] { return self.infer(call_of(origin), is_csv, {options}); });
           })
      .def("parquet_node",
           [](const TableFiles& self, const Origin& origin, const Column& row) {
             return Handle(interruptibly([&] { return self.parquet_node(call_of(origin), row); }));
           })
      .def("text_node", [](const TableFiles& self, const Origin& origin, const std::string& format,
                           const Column& row, std::size_t file_columns, const Options& options,
                           std::int64_t malformed) {
        const spark::ReadArguments arguments{
            query_for(row), file_columns, {options}, AccumulatorId{malformed}};
        return Handle(
            interruptibly([&] { return self.text_node(call_of(origin), format, arguments); }));
      });
  py::class_<delta::Table>(module, "DeltaTable")
      .def(py::init([](const std::string& path, std::optional<std::int64_t> version) {
        return interruptibly([&] { return std::make_unique<delta::Table>(path, version); });
      }))
      .def("schema", &delta::Table::schema)
      .def("node",
           [](const delta::Table& self, Session& session, const Origin& origin, const Column& row) {
             return Handle(interruptibly([&] {
               const TableQuery query = query_for(row);
               return parquet_rows_node(session, call_of(origin), query,
                                        std::make_shared<Listing>(self.list(query)));
             }));
           });
  module.def("parquet_schema", [](const std::string& path) {
    return interruptibly([&] { return read_parquet_schema(path); });
  });
  module.def("with_fewer_columns",
             [](const Handle& whole, const std::vector<std::size_t>& columns) {
               return Handle(with_fewer_columns(whole.node(), columns));
             });
  module.def("check_read_options",
             [](const Options& options) { const spark::ValueParser checked({options}); });
  module.def("malformed_rows_accumulator", [](Session& session) {
    return raw(session.variables().add_accumulator(spark::make_malformed_rows(), {}));
  });
  module.def("take_malformed_rows", [](std::int64_t id) {
    const auto rows = decoded<spark::MalformedRows>(take_accumulator_value(AccumulatorId{id}));
    return py::make_tuple(rows.count, string_of(rows.example));
  });
}

template <FormatWriter Write>
StreamPtr save_frames(const Compute& compute) {
  save_part(compute, compute.open(0), Write);
  return nullptr;
}

void save_rows(const Rows& rows, const std::string& folder, SaveMode mode,
               const std::string& format, Compression compression,
               const std::vector<std::string>& partition_by, const Options& options) try {
  constexpr std::size_t kRowGroupBytes = std::size_t{128} << 20;
  const Partitioning partitioning = Partitioning::of(rows.row, partition_by);
  const auto run = [&](FunctionId writer, const char* ending, Compression of_file,
                       std::string arguments) {
    run_save({rows.node, rows.call, writer, folder, mode},
             {ending, of_file, std::move(arguments), partitioning});
  };
  if (format == "parquet") {
    return run(
        Registered<&save_frames<&write_parquet>>::kId, ".parquet", Compression::kNone,
        shipped(ParquetWriteArguments{partitioning.file_row(), compression, kRowGroupBytes}));
  }
  const spark::ValuePrinter checked({options});
  const std::string arguments = shipped(spark::WriteArguments{partitioning.file_row(), {options}});
  if (format == "csv")
    return run(Registered<&save_frames<&spark::write_csv>>::kId, ".csv", compression, arguments);
  if (format == "json")
    return run(Registered<&save_frames<&spark::write_json>>::kId, ".json", compression, arguments);
  run(Registered<&save_frames<&spark::write_text>>::kId, ".txt", compression, arguments);
} catch (const ParseError& error) {
  throw_usage(rows.call, error.what());
}

// The rows of a node, for one call of the user's.
struct RowsAt {
  [[nodiscard]] Rows rows() const { return {handle.node(), row, call_of(origin)}; }

  Handle handle;
  Column row;
  Origin origin;
};

// Makes a method of RowsAt from a function of row_nodes.h, which may run jobs.
template <class... Arguments>
auto method(NodePtr (*make)(const Rows&, Arguments...)) {
  return [make](const RowsAt& self, Arguments... arguments) {
    return Handle(interruptibly([&] { return make(self.rows(), arguments...); }));
  };
}

}  // namespace

void bind_tables(py::module_& module) {
  bind_table_sources(module);
  py::class_<RowsAt>(module, "Rows")
      .def(py::init<Handle, Column, Origin>())
      .def("selected", method(&selected))
      .def("first", method(&first_rows))
      .def("repartitioned", method(&repartitioned))
      .def("deduplicated", method(&deduplicated))
      .def("sorted", method(&sorted_rows))
      .def("sorted_partitions", method(&sorted_partitions))
      .def("grouped", method(&grouped_rows))
      .def("count_action", method(&count_action))
      .def("collect_action",
           [](const RowsAt& self) {
             return Handle(collect_action(self.handle.node(), call_of(self.origin)));
           })
      .def("save", [](const RowsAt& self, const std::string& folder, SaveMode mode,
                      const std::string& format, Compression compression,
                      const std::vector<std::string>& partition_by, const Options& options) {
        interruptibly([&] {
          save_rows(self.rows(), folder, mode, format, compression, partition_by, options);
        });
      });
}

}  // namespace iskra::detail::python
