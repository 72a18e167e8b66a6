// components EDGES OUTPUT: connected components by label propagation, until an accumulator sees no
// change.
#include <iskra/iskra.h>

#include <iostream>

struct Edge {
  std::int64_t src, dst;
};
ISKRA_RECORD(Edge, src, dst)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    using Id = std::int64_t;
    auto neighbours = ctx.parquet_file<Edge>(ctx.args().at(0))
                          .flat_map([](const Edge& e) {
                            return std::vector{std::pair{e.src, e.dst}, std::pair{e.dst, e.src}};
                          })
                          .group_by_key()
                          .cache();
    iskra::Rdd<std::pair<Id, Id>> labels =
        neighbours.map([](const auto& e) { return std::pair{e.first, e.first}; });
    for (int round = 1;; ++round) {
      auto changed = ctx.long_accumulator();
      auto offers = neighbours.join(labels)
                        .flat_map([](const auto& e) {
                          const auto& [others, label] = e.second;
                          std::vector<std::pair<Id, Id>> out;
                          for (Id other : others) out.emplace_back(other, label);
                          return out;
                        })
                        .reduce_by_key([](Id a, Id b) { return std::min(a, b); });
      labels = labels.join(offers)
                   .map_values([changed](const auto& both) {
                     if (both.second < both.first) changed.add(1);
                     return std::min(both.first, both.second);
                   })
                   .cache();
      labels.count();
      if (changed.value() == 0) {
        std::cout << round << " rounds\n";
        break;
      }
    }
    labels.save_as_parquet_file(ctx.args().at(1), {.columns = {"id", "component"}});
  });
}
