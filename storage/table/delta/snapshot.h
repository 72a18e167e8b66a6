// The state of a Delta table at one version, built up from the actions in its log. The actions'
// structs have the names of Delta's protocol, by which a checkpoint's columns are found. One thread
// uses a snapshot.
#pragma once

#include <map>

#include "storage/table/query.h"

namespace iskra::detail::delta {

// NOLINTBEGIN(readability-identifier-naming)
using Strings = std::vector<std::optional<std::string>>;
using StringMap = std::map<std::string, std::optional<std::string>>;

struct DeletionVector {
  std::optional<std::string> storageType;
};
ISKRA_RECORD(DeletionVector, storageType)

struct AddFile {
  std::optional<std::string> path;  // A URI, which is relative to the table or absolute.
  std::optional<StringMap> partitionValues;
  std::optional<DeletionVector> deletionVector;
};
ISKRA_RECORD(AddFile, path, partitionValues, deletionVector)

struct Metadata {
  std::optional<std::string> schemaString;
  std::optional<Strings> partitionColumns;
  std::optional<StringMap> configuration;
};
ISKRA_RECORD(Metadata, schemaString, partitionColumns, configuration)

struct Protocol {
  std::optional<std::int64_t> minReaderVersion;
  std::optional<Strings> readerFeatures;
};
ISKRA_RECORD(Protocol, minReaderVersion, readerFeatures)

// A line of a commit, or a row of a checkpoint. Of its members, one at most is set.
struct Action {
  std::optional<AddFile> add;
  std::optional<Metadata> metaData;
  std::optional<Protocol> protocol;
};
ISKRA_RECORD(Action, add, metaData, protocol)
// NOLINTEND(readability-identifier-naming)

// Every method throws a ParseError, which does not name the table, for what it cannot take.
class Snapshot {
 public:
  void apply(Action action);
  // Applies the JSON lines of one commit.
  void apply_commit(std::string_view text);

  // Throws, and names the feature, if reading the files as they are would give wrong rows.
  void check_is_readable() const;

  // The table's schema, in Spark's JSON.
  [[nodiscard]] std::string schema() const;
  // Gives a row without names those of the table's columns, in their order.
  void name_columns(Column& row) const;
  // The type of a column that is no list, map or struct, as an optional; see TableQuery::FindType.
  [[nodiscard]] std::optional<Column> find_type(const std::string& name) const;
  // Throws unless the table has every column of the query.
  void check_columns(const TableQuery& query) const;

  // The current files in which a row may pass `where`, by their decoded paths.
  [[nodiscard]] std::map<std::string, GivenValues> files_for(const TableQuery& query) const;

 private:
  std::map<std::string, AddFile> files_;  // By their decoded paths.
  std::optional<Metadata> metadata_;
  std::optional<Protocol> protocol_;
};

}  // namespace iskra::detail::delta
