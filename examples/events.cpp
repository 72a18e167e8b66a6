// events INPUT OUTPUT FORMAT: adds up every column of a table of events, in a folder or on a store.
// FORMAT is csv, json or parquet; with text, it adds up the lengths of the lines.
#include <iskra/iskra.h>

#include <cmath>

struct Event {
  std::int64_t id;
  std::string user;
  iskra::Date day;
  std::int32_t quantity;
  double price;
  std::string token;
  std::optional<std::string> note;
};
ISKRA_RECORD(Event, id, user, day, quantity, price, token, note)

std::int64_t weight(const Event& event) {
  return event.id + std::ssize(event.user) + event.day.time_since_epoch().count() + event.quantity +
         std::llround(event.price * 100) + std::ssize(event.token) +
         (event.note ? std::ssize(*event.note) : 0);
}

iskra::Rdd<std::int64_t> weights(iskra::Context& ctx, const std::string& path,
                                 const std::string& format) {
  if (format == "csv") return ctx.csv_file<Event>(path).map(iskra::fn<weight>);
  if (format == "json") return ctx.json_file<Event>(path).map(iskra::fn<weight>);
  if (format == "parquet") return ctx.parquet_file<Event>(path).map(iskra::fn<weight>);
  if (format != "text") throw iskra::UsageError("FORMAT is csv, json, parquet or text");
  return ctx.text_file(path).map(
      [](const std::string& line) { return std::int64_t{std::ssize(line)}; });
}

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const auto total = weights(ctx, ctx.args().at(0), ctx.args().at(2)).fold(0, std::plus<>{});
    ctx.parallelize(std::vector{total}, 1).save_as_text_file(ctx.args().at(1));
  });
}
