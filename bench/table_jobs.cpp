// Jobs on Parquet tables, written plainly: table_jobs JOB INPUT OUTPUT. README.md describes them,
// and table_peer.py makes their input and checks their answers.
#include <iskra/iskra.h>

#include <map>

namespace {

using std::int64_t;
using std::string;
using std::chrono::year;

// ---- day and folder: one day's revenue, by `where` and by the folder's own path.

struct Item {
  iskra::Date shipdate;
  double price = 0;
};
ISKRA_RECORD(Item, shipdate, price)

void save_revenue(iskra::Context& ctx, const iskra::Rdd<Item>& items, const string& out) {
  const double revenue = items.map([](const Item& item) { return item.price; }).sum();
  ctx.parallelize(std::vector{std::tuple(revenue)}, 1).save_as_parquet_file(out);
}

void day(iskra::Context& ctx, const string& in, const string& out) {
  save_revenue(ctx,
               ctx.parquet_file<Item>(in + "/year",
                                      {.where = {iskra::column("shipdate") == year(1995) / 7 / 1}}),
               out);
}

void folder(iskra::Context& ctx, const string& in, const string& out) {
  save_revenue(ctx, ctx.parquet_file<Item>(in + "/year/shipdate=1995-07-01"), out);
}

// ---- The jobs whose memory is measured.

using Text = std::pair<int64_t, string>;

// Digits that compress badly.
Text noise(int64_t id) {
  string text;
  for (auto state = static_cast<std::uint64_t>(id); text.size() < 100;
       text += std::to_string(state)) {
    state = state * 6364136223846793005U + 1442695040888963407U;
  }
  return {id, text};
}

void large_file(iskra::Context& ctx, const string& /*in*/, const string& out) {
  ctx.range(0, 12'000'000, 1, 1).map(iskra::fn<noise>).save_as_parquet_file(out);
}

void many_folders(iskra::Context& ctx, const string& /*in*/, const string& out) {
  ctx.range(0, 5'000'000, 1, 1)
      .map([](int64_t id) { return Text(id % 10'000, noise(id).second); })
      .save_as_parquet_file(out, {.partition_by = {"_1"}});
}

void text_lengths(iskra::Context& ctx, const string& in, const string& out) {
  const auto lengths =
      ctx.parquet_file<Text>(in).map([](const Text& row) { return std::ssize(row.second); });
  ctx.parallelize(std::vector{std::tuple(lengths.sum())}, 1).save_as_parquet_file(out);
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const std::map<string, void (*)(iskra::Context&, const string&, const string&)> jobs{
        {"day", day},
        {"folder", folder},
        {"large-file", large_file},
        {"many-folders", many_folders},
        {"text-lengths", text_lengths}};
    jobs.at(ctx.args().at(0))(ctx, ctx.args().at(1), ctx.args().at(2));
  });
}
