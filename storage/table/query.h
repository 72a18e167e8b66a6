// What a user asks of a table of Parquet, CSV or JSON Lines files: which columns, and which rows.
// The driver makes a TableQuery, lists the table with it, and sends it to the tasks.
#pragma once

#include <functional>

#include "storage/table/predicate.h"

namespace iskra::detail {

// A column's value for all the rows of one file, which comes from a folder's name, from a Delta
// log, or is the file's own name.
struct GivenValue {
  std::size_t column = 0;
  std::optional<std::string> text;  // As in PartitionName.
  bool overrides_file = true;       // Whether it counts even if the file has that column too.
};
ISKRA_RECORD(GivenValue, column, text, overrides_file)
using GivenValues = std::vector<GivenValue>;

struct TableQuery {
  // The type of the table's column with this name, if it is known before any file is read.
  using FindType = std::function<std::optional<Column>(const std::string& name)>;

  // Throws ParseError if a condition or `file_name_column` does not fit the row.
  static TableQuery of(Column row, const std::vector<Condition>& where,
                       const std::string& file_name_column, const FindType& find_type = {});

  [[nodiscard]] bool has_names() const { return !row.children.front().name.empty(); }

  // The index of the column with this name, in any letter case.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

  // Whether a row that has this text as the column's value can pass `where`.
  [[nodiscard]] bool may_pass(std::size_t column, const std::optional<std::string>& text) const;
  // The same for the rows below a folder of this name, which need not be a partition's.
  [[nodiscard]] bool may_have_rows(std::string_view folder_name) const;

  // The values that the folders of a file's path give. `root` is the fixed start of the user's
  // path, and `named` is what that path or pattern has named. Both are leading parts of `path`.
  //
  // A folder that was found below `named` overrides a column in the file, as in Spark. One that the
  // user has named does not, since a path may hold any name. The exception is a folder that a
  // pattern has matched and that `where` tests, for its siblings were skipped by that test.
  [[nodiscard]] GivenValues values_in_path(std::string_view path, std::string_view root,
                                           std::string_view named) const;

  // The record's fields, and after them the columns that only `where` names.
  Column row;
  std::size_t fields = 0;
  std::vector<Predicate> where;
  std::optional<std::size_t> file_name_column;
};
ISKRA_RECORD(TableQuery, row, fields, where, file_name_column)

// The given values of one file, as cells. A value is converted when it is first used, since a
// folder that overrides nothing may have any text. One thread uses it.
class GivenColumns {
 public:
  // The query must outlive this object.
  GivenColumns(const TableQuery& query, const std::string& path, const GivenValues& values);

  [[nodiscard]] bool has(std::size_t column) const { return states_[column].value.has_value(); }
  [[nodiscard]] bool overrides(std::size_t column) const {
    const std::optional<GivenValue>& value = states_[column].value;
    return value && value->overrides_file;
  }

  // The column's value in a file that lacks it: the given one, or else null. Throws IoError if the
  // text is no value of the column, or if it is a null that the column cannot hold.
  Cell cell(std::size_t column);

 private:
  struct State {
    std::optional<GivenValue> value;
    bool is_converted = false;
    std::optional<std::string> cell;
  };

  const TableQuery& query_;
  std::string path_;
  std::vector<State> states_;
};

}  // namespace iskra::detail
