// Saves and checks the records of rows.h, for the tests that run beside a server or Spark.
//
//   storage_job save FORMAT PATH COUNT PARTITIONS [COMPRESSION]    with app.overwrite, over PATH
//   storage_job check FORMAT PATH COUNT         fails unless PATH holds exactly those records
//   storage_job lines PATH                      prints them
//   storage_job reread PATH COMMAND...          lists PATH once, and prints it after each command
//   storage_job copy PATH PATH                  saves the lines of the first as the second
//   storage_job times PATH                      prints Parquet's columns id, day, at and more, in
//                                               days and microseconds
//   storage_job hosts PATH                      prints each partition's preferred locations
//   storage_job checkpoint FOLDER COUNT
//   storage_job spoil PATH COUNT                fails at the end of a save of two such parts
//   storage_job reorder PATH PATH GATE          shuffles Parquet. Tasks that save wait for the file
//                                               GATE, and each leaves GATE.ID behind first.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/storage/rows.h"

namespace {

using namespace iskra;        // NOLINT(google-build-using-namespace)
using namespace iskra::test;  // NOLINT(google-build-using-namespace)

std::int64_t number(const Context& ctx, std::size_t index) {
  return parse<std::int64_t>(ctx.args().at(index));
}

SaveMode save_mode(const Context& ctx) {
  return ctx.get_conf().get("app.overwrite") ? SaveMode::kOverwrite : SaveMode::kErrorIfExists;
}

void save(const Context& ctx) {
  const std::map<std::string, Compression> compressions{
      {"none", Compression::kNone},       {"gzip", Compression::kGzip},
      {"bzip2", Compression::kBzip2},     {"zstd", Compression::kZstd},
      {"deflate", Compression::kDeflate}, {"record", Compression::kDeflate},
      {"snappy", Compression::kSnappy}};
  const std::string& format = ctx.args().at(1);
  const std::string& path = ctx.args().at(2);
  const std::string how = ctx.args().size() > 5 ? ctx.args()[5] : "none";
  const Compression compression = compressions.at(how);
  const SaveMode mode = save_mode(ctx);
  const auto ids = ctx.range(0, number(ctx, 3), 1, static_cast<int>(number(ctx, 4)));
  const auto nested = ids.map(fn<nested_row>);
  if (format == "text") ids.map(fn<text_row>).save_as_text_file(path, compression, mode);
  if (format == "csv")
    ids.map(fn<flat_row>).save_as_csv_file(path, {.compression = compression}, mode);
  if (format == "json") nested.save_as_json_file(path, {{}, compression}, mode);
  if (format == "parquet") nested.save_as_parquet_file(path, {{}, compression, 1 << 20}, mode);
  if (format == "object") nested.save_as_object_file(path, mode);
  if (format == "sequence")
    ids.map(fn<keyed_row>).save_as_sequence_file(path, {compression, how == "record"}, mode);
}

template <auto Row, class T>
void expect(const Rdd<T>& found, std::int64_t count) {
  std::vector<T> records = found.collect();
  for (std::size_t id = 0; id < records.size(); ++id) {
    if (records[id] != Row(static_cast<std::int64_t>(id)))
      throw Error("record " + std::to_string(id) + " is wrong");
  }
  if (std::ssize(records) != count) throw Error(std::to_string(records.size()) + " records");
}

void check(const Context& ctx) {
  constexpr int kSplits = 5;
  const std::string& format = ctx.args().at(1);
  const std::string& path = ctx.args().at(2);
  const std::int64_t count = number(ctx, 3);
  const CsvOptions csv{.escape = format == "spark-csv" ? '\\' : '"'};
  if (format == "text") return expect<text_row>(ctx.text_file(path, kSplits), count);
  if (format.ends_with("csv"))
    return expect<flat_row>(ctx.csv_file<Flat>(path, csv, kSplits), count);
  if (format == "json") return expect<nested_row>(ctx.json_file<Nested>(path, {}, kSplits), count);
  if (format == "parquet") return expect<nested_row>(ctx.parquet_file<Nested>(path), count);
  if (format == "object") return expect<nested_row>(ctx.object_file<Nested>(path, kSplits), count);
  expect<keyed_row>(ctx.sequence_file<std::int64_t, std::string>(path, kSplits), count);
}

void lines(const Context& ctx) {
  for (const std::string& line : ctx.text_file(ctx.args().at(1)).collect())
    std::cout << line << '\n';
}

void reread(const Context& ctx) {
  const auto text = ctx.text_file(ctx.args().at(1));
  for (std::size_t index = 2; index < ctx.args().size(); ++index) {
    if (std::system(ctx.args()[index].c_str()) != 0) throw Error("a command failed");
    for (const std::string& line : text.collect()) std::cout << line << '\n';
  }
}

void copy_lines(const Context& ctx) {
  ctx.text_file(ctx.args().at(1)).save_as_text_file(ctx.args().at(2), save_mode(ctx));
}

void times(const Context& ctx) {
  using Row = std::tuple<std::int64_t, Date, Timestamp, std::vector<std::optional<Timestamp>>>;
  const ParquetOptions options{{"id", "day", "at", "more"}};
  for (const auto& [id, day, at, more] :
       ctx.parquet_file<Row>(ctx.args().at(1), options).collect()) {
    std::cout << id << ' ' << day.time_since_epoch().count() << ' '
              << at.time_since_epoch().count();
    for (const std::optional<Timestamp>& time : more) {
      if (time) std::cout << ' ' << time->time_since_epoch().count();
    }
    std::cout << '\n';
  }
}

void hosts(const Context& ctx) {
  const auto text = ctx.text_file(ctx.args().at(1), 3);
  for (int partition = 0; partition < text.get_num_partitions(); ++partition) {
    for (const std::string& host : text.preferred_locations(partition)) std::cout << host << ' ';
    std::cout << '\n';
  }
}

void checkpoint(const Context& ctx) {
  ctx.set_checkpoint_dir(ctx.args().at(1));
  const auto text = ctx.range(0, number(ctx, 2), 1, 3).map(fn<text_row>);
  text.checkpoint();
  text.count();
  if (!text.is_checkpointed()) throw Error("there is no checkpoint");
  expect<text_row>(text, number(ctx, 2));
}

// The second of two tasks fails just as the first is done.
void spoil(const Context& ctx) {
  const std::int64_t count = 2 * number(ctx, 2);
  ctx.range(0, count, 1, 2)
      .map(
          [=](std::int64_t id) { return id < count - 1 ? text_row(id) : throw Error("a bad row"); })
      .save_as_text_file(ctx.args().at(1), save_mode(ctx));
}

void reorder(const Context& ctx) {
  const auto held = [](const std::string& gate, const std::pair<std::int64_t, Nested>& entry) {
    if (entry.first % 1000 == 0) {
      std::ofstream(gate + "." + std::to_string(TaskContext::get().executor_id())).close();
      while (!std::filesystem::exists(gate))
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return entry.second;
  };
  ctx.parquet_file<Nested>(ctx.args().at(1))
      .key_by([](const Nested& row) { return row.id; })
      .sort_by_key(true, 4)
      .map(iskra::bind(held, ctx.args().at(3)))
      .save_as_parquet_file(ctx.args().at(2));
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, [](Context& ctx) {
    const std::map<std::string, void (*)(const Context&)> commands{
        {"save", save},       {"check", check}, {"lines", lines}, {"reread", reread},
        {"copy", copy_lines}, {"times", times}, {"hosts", hosts}, {"checkpoint", checkpoint},
        {"reorder", reorder}, {"spoil", spoil}};
    commands.at(ctx.args().at(0))(ctx);
  });
}
