// q1 TPCH_FOLDER OUTPUT: TPC-H Q1, the pricing summary.
#include <iskra/iskra.h>

struct LineItem {
  double l_quantity, l_extendedprice, l_discount, l_tax;
  std::string l_returnflag, l_linestatus;
  iskra::Date l_shipdate;
};
ISKRA_RECORD(LineItem, l_quantity, l_extendedprice, l_discount, l_tax, l_returnflag, l_linestatus,
             l_shipdate)

struct Group {
  std::string flag, status;
};
ISKRA_RECORD(Group, flag, status)

struct Totals {
  double qty = 0, price = 0, disc_price = 0, charge = 0, disc = 0;
  std::int64_t count = 0;
  Totals operator+(const Totals& o) const {
    return {qty + o.qty,       price + o.price, disc_price + o.disc_price,
            charge + o.charge, disc + o.disc,   count + o.count};
  }
};
ISKRA_RECORD(Totals, qty, price, disc_price, charge, disc, count)

struct Row {
  std::string flag, status;
  double sum_qty, sum_price, sum_disc_price, sum_charge, avg_qty, avg_price, avg_disc;
  std::int64_t count;
};
ISKRA_RECORD(Row, flag, status, sum_qty, sum_price, sum_disc_price, sum_charge, avg_qty, avg_price,
             avg_disc, count)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const iskra::Date cutoff = std::chrono::year(1998) / 9 / 2;
    ctx.parquet_file<LineItem>(ctx.args().at(0) + "/lineitem.parquet")
        .filter([cutoff](const LineItem& l) { return l.l_shipdate <= cutoff; })
        .map([](const LineItem& l) {
          const double net = l.l_extendedprice * (1 - l.l_discount);
          return std::pair{
              Group{l.l_returnflag, l.l_linestatus},
              Totals{l.l_quantity, l.l_extendedprice, net, net * (1 + l.l_tax), l.l_discount, 1}};
        })
        .reduce_by_key(std::plus<>{})
        .sort_by_key()
        .map([](const auto& entry) {
          const auto& [g, t] = entry;
          return Row{g.flag,           g.status, t.qty,           t.price,
                     t.disc_price,     t.charge, t.qty / t.count, t.price / t.count,
                     t.disc / t.count, t.count};
        })
        .save_as_parquet_file(ctx.args().at(1));
  });
}
