// delays TPCH_FOLDER OUTPUT: the median and the longest wait from order to receipt, for each
// priority and ship mode.
#include <iskra/iskra.h>

#include <algorithm>

struct Order {
  std::int64_t o_orderkey;
  iskra::Date o_orderdate;
  std::string o_orderpriority;
};
ISKRA_RECORD(Order, o_orderkey, o_orderdate, o_orderpriority)

struct LineItem {
  std::int64_t l_orderkey;
  iskra::Date l_receiptdate;
  std::string l_shipmode;
};
ISKRA_RECORD(LineItem, l_orderkey, l_receiptdate, l_shipmode)

struct Service {
  std::string priority, mode;
};
ISKRA_RECORD(Service, priority, mode)

struct Row {
  std::string priority, mode;
  std::int64_t items, median_days, most_days;
};
ISKRA_RECORD(Row, priority, mode, items, median_days, most_days)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const std::string in = ctx.args().at(0);
    auto orders = ctx.parquet_file<Order>(in + "/orders.parquet").key_by([](const Order& o) {
      return o.o_orderkey;
    });
    ctx.parquet_file<LineItem>(in + "/lineitem.parquet")
        .key_by([](const LineItem& l) { return l.l_orderkey; })
        .join(orders)
        .map([](const auto& entry) {
          const auto& [item, order] = entry.second;
          return std::pair{Service{order.o_orderpriority, item.l_shipmode},
                           std::int64_t{(item.l_receiptdate - order.o_orderdate).count()}};
        })
        .group_by_key()
        .map([](auto entry) {
          auto& [service, days] = entry;
          const auto median = days.begin() + (std::ssize(days) - 1) / 2;
          std::nth_element(days.begin(), median, days.end());
          return Row{service.priority, service.mode, std::ssize(days), *median,
                     *std::max_element(median, days.end())};
        })
        .sort_by([](const Row& r) {
          return std::tuple{iskra::descending(r.median_days), r.priority, r.mode};
        })
        .save_as_parquet_file(ctx.args().at(1));
  });
}
