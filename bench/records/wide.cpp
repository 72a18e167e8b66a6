// wide TPCH_FOLDER OUTPUT: rewrites all 16 columns of lineitem as Parquet, in a folder for each
// ship mode.
#include <iskra/iskra.h>

struct LineItem {
  std::int64_t l_orderkey, l_partkey, l_suppkey;
  int l_linenumber;
  double l_quantity, l_extendedprice, l_discount, l_tax;
  std::string l_returnflag, l_linestatus;
  iskra::Date l_shipdate, l_commitdate, l_receiptdate;
  std::string l_shipinstruct, l_shipmode, l_comment;
};
ISKRA_RECORD(LineItem, l_orderkey, l_partkey, l_suppkey, l_linenumber, l_quantity, l_extendedprice,
             l_discount, l_tax, l_returnflag, l_linestatus, l_shipdate, l_commitdate, l_receiptdate,
             l_shipinstruct, l_shipmode, l_comment)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    ctx.parquet_file<LineItem>(ctx.args().at(0) + "/lineitem.parquet")
        .save_as_parquet_file(ctx.args().at(1), {.partition_by = {"l_shipmode"}});
  });
}
