// totals TABLE OUTPUT: adds up a Parquet table's amounts for each shop. programs/sales.py writes
// such a table.
#include <iskra/iskra.h>

struct Sale {
  std::string shop;
  std::int64_t amount = 0;
};
ISKRA_RECORD(Sale, shop, amount)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    ctx.parquet_file<Sale>(ctx.args().at(0))
        .map([](const Sale& sale) { return std::pair{sale.shop, sale.amount}; })
        .reduce_by_key(std::plus<>{})
        .save_as_text_file(ctx.args().at(1));
  });
}
