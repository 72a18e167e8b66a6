// Reads and saves tables, for the tests that run beside a server or another engine. Rows come and
// go as JSON Lines. ROW is the name of a struct below, and FORMAT is parquet, csv, json or delta.
//
//   table_job ROW read FORMAT PATH [NAME=TEXT...]     prints the rows whose columns equal those
//                                                     texts; `version` is a Delta table's
//   table_job ROW MODE FORMAT PATH ROWS [COLUMN...]   saves the file ROWS, partitioned by those
//                                                     columns. MODE is create, overwrite, append or
//                                                     replace
#include <iskra/iskra.h>

#include <filesystem>
#include <iostream>
#include <map>

namespace {

using namespace iskra;  // NOLINT(google-build-using-namespace)
using std::optional;

struct Sale {
  std::int64_t id = 0;
  optional<std::string> shop;
  optional<Date> day;
  optional<double> amount;
};
ISKRA_RECORD(Sale, id, shop, day, amount)

struct Typed {
  std::int64_t id = 0;
  optional<int> number;
  optional<bool> flag;
  optional<Timestamp> at;
  optional<Decimal<20, 2>> price;
  optional<TimeOfDay> time;
  optional<Uuid> key;
};
ISKRA_RECORD(Typed, id, number, flag, at, price, time, key)

struct Texts {
  std::int64_t id = 0;
  optional<std::string> price;
  optional<std::string> time;
  optional<std::string> key;
};
ISKRA_RECORD(Texts, id, price, time, key)

struct Place {
  std::string city;
  optional<std::string> zip;
};
ISKRA_RECORD(Place, city, zip)

struct Visit {
  std::int64_t id = 0;
  optional<Place> place;
  optional<std::vector<std::string>> tags;
};
ISKRA_RECORD(Visit, id, place, tags)

template <class T>
Rdd<T> table(const Context& ctx) {
  const std::string& format = ctx.args().at(2);
  const std::string& path = ctx.args().at(3);
  DeltaOptions options;
  for (const std::string& word : std::span(ctx.args()).subspan(4)) {
    const std::string name = word.substr(0, word.find('='));
    const std::string text = word.substr(name.size() + 1);
    if (name == "version") {
      options.version = parse<std::int64_t>(text);
    } else {
      options.where.push_back(column(name) == text);
    }
  }
  if (format == "delta") return ctx.delta_table<T>(path, options);
  if (format == "csv") return ctx.csv_file<T>(path, {.where = options.where});
  if (format == "json") return ctx.json_file<T>(path, {.where = options.where});
  return ctx.parquet_file<T>(path, {.where = options.where});
}

template <class T>
void print(const Context& ctx) {
  const std::string folder =
      std::filesystem::temp_directory_path() / ("table_job-" + ctx.application_id());
  table<T>(ctx).save_as_json_file(folder);
  for (const std::string& line : ctx.text_file(folder).collect()) std::cout << line << '\n';
  std::filesystem::remove_all(folder);
}

template <class T>
void save(const Context& ctx) {
  const std::map<std::string, SaveMode> modes{{"create", SaveMode::kErrorIfExists},
                                              {"overwrite", SaveMode::kOverwrite},
                                              {"append", SaveMode::kAppend},
                                              {"replace", SaveMode::kOverwritePartitions}};
  const SaveMode mode = modes.at(ctx.args().at(1));
  const std::string& format = ctx.args().at(2);
  const std::string& path = ctx.args().at(3);
  const auto rows = ctx.json_file<T>(ctx.args().at(4), {}, 1);
  const std::vector<std::string> by(ctx.args().begin() + 5, ctx.args().end());
  if (format == "csv") return rows.save_as_csv_file(path, {.partition_by = by}, mode);
  if (format == "json") return rows.save_as_json_file(path, {.partition_by = by}, mode);
  rows.save_as_parquet_file(path, {.partition_by = by}, mode);
}

template <class T>
void run_command(const Context& ctx) {
  return ctx.args().at(1) == "read" ? print<T>(ctx) : save<T>(ctx);
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, [](Context& ctx) {
    const std::map<std::string, void (*)(const Context&)> rows{{"Sale", run_command<Sale>},
                                                               {"Typed", run_command<Typed>},
                                                               {"Texts", print<Texts>},
                                                               {"Visit", print<Visit>}};
    rows.at(ctx.args().at(0))(ctx);
  });
}
