#include "storage/formats/parquet/footers.h"

#include <fmt/core.h>

#include <map>

#include "storage/formats/parquet/served_file.h"
#include "storage/fs/parallel.h"
#include "storage/table/missing_columns.h"

namespace iskra::detail {
namespace {

// An int64 field gets a timestamp in the file's own unit, so the files must agree on that.
void check_one_unit(const std::vector<FileInfo>& files,
                    const std::vector<ParquetSummary>& summaries) {
  std::map<std::string, std::pair<std::string, std::string>> first;  // A unit and its file.
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const auto& [field, unit] : summaries[index].time_units) {
      const auto& [known, path] = first.try_emplace(field, unit, files[index].path).first->second;
      if (known == unit) continue;
      throw IoError(
          fmt::format("column {} counts {} in {} and {} in {}, so as an integer it would mix those "
                      "units; read a timestamp as iskra::Timestamp",
                      field, known, path, unit, files[index].path));
    }
  }
}

bool may_have_rows(const TableQuery& query, const RowGroupSummary& group) {
  for (std::size_t i = 0; i < query.where.size(); ++i) {
    if (!query.where[i].may_pass(group.statistics.at(i))) return false;
  }
  return true;
}

// `present` are the query's columns that the listing's files have, and `names` are all of theirs.
void check_no_column_is_missing(const Listing& listing, const TableQuery& query,
                                const std::string& paths, const ColumnPaths& present,
                                const std::vector<std::string>& names) {
  const ColumnPaths missing = columns_in_no_file(
      query, paths, listing, [&](const FileInfo& file, const GivenValues& given) {
        if (&file == &listing.files.back()) return present;
        return read_footer(file.path, query, given).present;
      });
  if (missing.empty()) return;
  try {
    throw_no_column(names, *missing.begin());
  } catch (const ParseError& error) {
    throw IoError(fmt::format("cannot read {}: {}{}", listing.files.back().path, error.what(),
                              listing.files.size() > 1 ? ", nor in any other file" : ""));
  }
}

}  // namespace

ParquetSummary read_footer(const std::string& path, const TableQuery& query,
                           const GivenValues& given) {
  std::vector<std::size_t> tested(query.where.size());
  std::ranges::transform(query.where, tested.begin(), &Predicate::column);
  ParquetSummary summary;
  retry_if_connector_lost([&] {
    ServedFile file(path, open_file(path));
    ConnectorRequest request({"read " + path}, ConnectorMessage::kSummarizeParquet,
                             file.request_for(query, GivenColumns(query, path, given)), tested);
    summary = decoded<ParquetSummary>(file.serve(request).bytes);
  });
  return summary;
}

Column read_parquet_schema(const std::string& path) {
  const TableQuery nothing;
  Column row;
  retry_if_connector_lost([&] {
    ServedFile file(path, open_file(path));
    ConnectorRequest request({"read " + path}, ConnectorMessage::kDescribeParquet,
                             file.request_for(nothing, GivenColumns(nothing, path, {})));
    row = decoded<Column>(file.serve(request).bytes);
  });
  return row;
}

std::vector<FileSplit> row_group_splits(const Listing& listing, const TableQuery& query,
                                        const std::string& paths) {
  const std::vector<FileInfo>& files = listing.files;
  if (files.empty()) return {};
  std::vector<ParquetSummary> summaries(files.size());
  std::mutex mutex;
  ColumnPaths present;
  std::set<std::string> names;
  in_parallel(files.size(), [&](std::size_t index) {
    ParquetSummary& summary = summaries[index];
    summary = read_footer(files[index].path, query, listing.given[index]);
    const std::lock_guard lock(mutex);
    names.insert(summary.names.begin(), summary.names.end());
    summary.names = {};
    present.merge(std::exchange(summary.present, {}));
  });
  if (!paths.empty()) {
    check_no_column_is_missing(listing, query, paths, present, {names.begin(), names.end()});
  }
  check_one_unit(files, summaries);
  std::vector<FileSplit> splits;
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const RowGroupSummary& group : summaries[index].groups) {
      if (may_have_rows(query, group))
        splits.push_back({files[index].path, group.start, group.length});
    }
  }
  return splits;
}

}  // namespace iskra::detail
