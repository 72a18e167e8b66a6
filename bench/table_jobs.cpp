// Jobs on Parquet tables, written plainly: table_jobs JOB INPUT OUTPUT. README.md describes them,
// and table_peer.py makes their input and checks their answers.
#include <iskra/iskra.h>

#include <map>

namespace {

using std::int64_t;
using std::string;
using std::chrono::year;

// ---- q1: the totals of shipped items, by their two flags.

struct PricedItem {
  string returnflag;
  string linestatus;
  iskra::Date shipdate;
  double quantity = 0;
  double price = 0;
  double discount = 0;
  double tax = 0;
};
ISKRA_RECORD(PricedItem, returnflag, linestatus, shipdate, quantity, price, discount, tax)

struct Sums {
  double quantity = 0;
  double price = 0;
  double net = 0;
  double gross = 0;
  double discount = 0;
  int64_t items = 0;
};
ISKRA_RECORD(Sums, quantity, price, net, gross, discount, items)

void q1(iskra::Context& ctx, const string& in, const string& out) {
  const iskra::Date last = year(1998) / 9 / 2;
  ctx.parquet_file<PricedItem>(in + "/items.parquet")
      .filter([last](const PricedItem& item) { return item.shipdate <= last; })
      .map([](const PricedItem& item) {
        const double net = item.price * (1 - item.discount);
        return std::pair(
            std::pair(item.returnflag, item.linestatus),
            Sums{item.quantity, item.price, net, net * (1 + item.tax), item.discount, 1});
      })
      .reduce_by_key([](const Sums& a, const Sums& b) {
        return Sums{a.quantity + b.quantity, a.price + b.price,       a.net + b.net,
                    a.gross + b.gross,       a.discount + b.discount, a.items + b.items};
      })
      .sort_by_key()
      .map([](const auto& entry) {
        const auto& [flags, sums] = entry;
        const auto items = static_cast<double>(sums.items);
        return std::tuple(flags.first, flags.second, sums.quantity, sums.price, sums.net,
                          sums.gross, sums.quantity / items, sums.price / items,
                          sums.discount / items, sums.items);
      })
      .save_as_parquet_file(out);
}

// ---- q3: the ten open orders of one market segment that have the most revenue.

struct Customer {
  int64_t customer = 0;
  string segment;
};
ISKRA_RECORD(Customer, customer, segment)

struct Order {
  int64_t orderkey = 0;
  int64_t customer = 0;
  iskra::Date orderdate;
  int priority = 0;
};
ISKRA_RECORD(Order, orderkey, customer, orderdate, priority)

struct OrderedItem {
  int64_t orderkey = 0;
  iskra::Date shipdate;
  double price = 0;
  double discount = 0;
};
ISKRA_RECORD(OrderedItem, orderkey, shipdate, price, discount)

void q3(iskra::Context& ctx, const string& in, const string& out) {
  const iskra::Date today = year(1995) / 3 / 15;
  const auto builders = ctx.parquet_file<Customer>(in + "/customers.parquet")
                            .filter([](const Customer& each) { return each.segment == "BUILDING"; })
                            .key_by([](const Customer& each) { return each.customer; });
  const auto orders = ctx.parquet_file<Order>(in + "/orders.parquet")
                          .filter([today](const Order& order) { return order.orderdate < today; })
                          .key_by([](const Order& order) { return order.customer; })
                          .join(builders)
                          .map([](const auto& entry) { return entry.second.first; })
                          .key_by([](const Order& order) { return order.orderkey; });
  const auto best =
      ctx.parquet_file<OrderedItem>(in + "/items.parquet")
          .filter([today](const OrderedItem& item) { return item.shipdate > today; })
          .map([](const OrderedItem& item) {
            return std::pair(item.orderkey, item.price * (1 - item.discount));
          })
          .reduce_by_key(std::plus<>{})
          .join(orders)
          .map([](const auto& entry) {
            const auto& [revenue, order] = entry.second;
            return std::tuple(revenue, order.orderkey, order.orderdate, order.priority);
          })
          .top(10);
  ctx.parallelize(best, 1).save_as_parquet_file(out);
}

// ---- wide: all columns, into a folder for each ship mode.

struct Item {
  int64_t orderkey = 0;
  int64_t part = 0;
  int64_t supplier = 0;
  int line = 0;
  double quantity = 0;
  double price = 0;
  double discount = 0;
  double tax = 0;
  string returnflag;
  string linestatus;
  iskra::Date shipdate;
  iskra::Date commitdate;
  iskra::Date receiptdate;
  string instruction;
  string shipmode;
  string comment;
};
ISKRA_RECORD(Item, orderkey, part, supplier, line, quantity, price, discount, tax, returnflag,
             linestatus, shipdate, commitdate, receiptdate, instruction, shipmode, comment)

void wide(iskra::Context& ctx, const string& in, const string& out) {
  ctx.parquet_file<Item>(in + "/items.parquet")
      .save_as_parquet_file(out, {.partition_by = {"shipmode"}});
}

// ---- day and folder: one day's revenue, by `where` and by the folder's own path.

void save_revenue(iskra::Context& ctx, const iskra::Rdd<OrderedItem>& items, const string& out) {
  const double revenue = items.map([](const OrderedItem& item) { return item.price; }).sum();
  ctx.parallelize(std::vector{std::tuple(revenue)}, 1).save_as_parquet_file(out);
}

void day(iskra::Context& ctx, const string& in, const string& out) {
  save_revenue(ctx,
               ctx.parquet_file<OrderedItem>(
                   in + "/year", {.where = {iskra::column("shipdate") == year(1995) / 7 / 1}}),
               out);
}

void folder(iskra::Context& ctx, const string& in, const string& out) {
  save_revenue(ctx, ctx.parquet_file<OrderedItem>(in + "/year/shipdate=1995-07-01"), out);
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
        {"q1", q1},
        {"q3", q3},
        {"wide", wide},
        {"day", day},
        {"folder", folder},
        {"large-file", large_file},
        {"many-folders", many_folders},
        {"text-lengths", text_lengths}};
    jobs.at(ctx.args().at(0))(ctx, ctx.args().at(1), ctx.args().at(2));
  });
}
