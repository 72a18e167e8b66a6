// The readers of partition folders' names, of the values in them, of JSON's numbers and of Delta's
// log.
#include <nlohmann/json.hpp>

#include "storage/formats/json_numbers.h"
#include "storage/table/delta/snapshot.h"
#include "storage/table/partition_names.h"
#include "tests/fuzz/fuzzing.h"

namespace {

namespace detail = iskra::detail;
using iskra::test::require;

// The value in a folder's name has a name of its own, which is one folder and gives that value.
template <class T>
void partition(std::string_view text) {
  detail::Column column = detail::column_of<std::optional<T>>();
  column.name = "c";
  const auto value_in = [&](const std::string& name) {
    const auto parsed = detail::parse_partition_name(name).value_or(detail::PartitionName());
    return detail::partition_value(column, parsed.text);
  };
  const std::string name = detail::partition_name(column, value_in("c=" + std::string(text)));
  require(name.find_first_of(std::string("/\0", 2)) == std::string::npos);
  require(detail::partition_name(column, value_in(name)) == name);
}

// Marking keeps a valid line valid.
void json_numbers(std::string_view line) {
  std::string marked;
  detail::mark_json_numbers(line, marked);
  const bool is_one_line = line.find_first_of(std::string("\r\n\0", 3)) == std::string::npos;
  require(!is_one_line || !nlohmann::json::accept(line) || nlohmann::json::accept(marked));
}

void delta_commit(std::string_view text) {
  detail::delta::Snapshot snapshot;
  snapshot.apply_commit(R"({"protocol": {"minReaderVersion": 1}})"
                        "\n" +
                        std::string(text));
  snapshot.check_is_readable();
  detail::Column row = detail::row_of<std::pair<int, std::vector<detail::delta::Protocol>>>();
  snapshot.name_columns(row);
  const auto query =
      detail::TableQuery::of(row, {iskra::column("a") > 1}, {},
                             [&](const std::string& name) { return snapshot.find_type(name); });
  (void)snapshot.files_for(query);
  snapshot.check_columns(query);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(
      data, size,
      {partition<std::string>, partition<int>, partition<double>, partition<iskra::Timestamp>,
       partition<iskra::TimeOfDay>, partition<iskra::Decimal<38, 5>>, partition<iskra::Uuid>,
       json_numbers, delta_commit});
}
