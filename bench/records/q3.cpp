// q3 TPCH_FOLDER OUTPUT: TPC-H Q3, the ten unshipped orders of the highest revenue.
#include <iskra/iskra.h>

struct Customer {
  std::int64_t c_custkey;
  std::string c_mktsegment;
};
ISKRA_RECORD(Customer, c_custkey, c_mktsegment)

struct Order {
  std::int64_t o_orderkey, o_custkey;
  iskra::Date o_orderdate;
  int o_shippriority;
};
ISKRA_RECORD(Order, o_orderkey, o_custkey, o_orderdate, o_shippriority)

struct LineItem {
  std::int64_t l_orderkey;
  double l_extendedprice, l_discount;
  iskra::Date l_shipdate;
};
ISKRA_RECORD(LineItem, l_orderkey, l_extendedprice, l_discount, l_shipdate)

struct Row {
  std::int64_t orderkey;
  double revenue;
  iskra::Date orderdate;
  int shippriority;
};
ISKRA_RECORD(Row, orderkey, revenue, orderdate, shippriority)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const std::string in = ctx.args().at(0);
    const iskra::Date day = std::chrono::year(1995) / 3 / 15;
    auto customers = ctx.parquet_file<Customer>(in + "/customer.parquet")
                         .filter([](const Customer& c) { return c.c_mktsegment == "BUILDING"; })
                         .key_by([](const Customer& c) { return c.c_custkey; });
    auto orders = ctx.parquet_file<Order>(in + "/orders.parquet")
                      .filter([day](const Order& o) { return o.o_orderdate < day; })
                      .key_by([](const Order& o) { return o.o_custkey; })
                      .join(customers)
                      .map([](const auto& e) {
                        return std::pair{e.second.first.o_orderkey, e.second.first};
                      });
    auto top = ctx.parquet_file<LineItem>(in + "/lineitem.parquet")
                   .filter([day](const LineItem& l) { return l.l_shipdate > day; })
                   .map([](const LineItem& l) {
                     return std::pair{l.l_orderkey, l.l_extendedprice * (1 - l.l_discount)};
                   })
                   .reduce_by_key(std::plus<>{})
                   .join(orders)
                   .map([](const auto& e) {
                     const auto& [revenue, order] = e.second;
                     return Row{e.first, revenue, order.o_orderdate, order.o_shippriority};
                   })
                   .take_ordered(10, [](const Row& a, const Row& b) {
                     return std::tie(b.revenue, a.orderdate) < std::tie(a.revenue, b.orderdate);
                   });
    ctx.parallelize(top, 1).save_as_parquet_file(ctx.args().at(1));
  });
}
