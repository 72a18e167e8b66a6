// visitors CLICKS OUTPUT: for each page and kind of device, how many different users saw it, how
// often, and when first.
#include <iskra/iskra.h>

struct Click {
  std::string user_id;
  std::int64_t ts;
  std::string url, device;
};
ISKRA_RECORD(Click, user_id, ts, url, device)

struct Page {
  std::string url, device;
};
ISKRA_RECORD(Page, url, device)

struct Visit {
  Page page;
  std::string user;
};
ISKRA_RECORD(Visit, page, user)

struct Counts {
  std::int64_t users, views, first_seen;
};
ISKRA_RECORD(Counts, users, views, first_seen)

struct Row {
  std::string url, device;
  std::int64_t users, views, first_seen;
};
ISKRA_RECORD(Row, url, device, users, views, first_seen)

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    ctx.json_file<Click>(ctx.args().at(0))
        .map([](const Click& c) {
          return std::pair{Visit{{c.url, c.device}, c.user_id}, Counts{1, 1, c.ts}};
        })
        .reduce_by_key([](const Counts& a, const Counts& b) {
          return Counts{1, a.views + b.views, std::min(a.first_seen, b.first_seen)};
        })
        .map([](const auto& entry) { return std::pair{entry.first.page, entry.second}; })
        .reduce_by_key([](const Counts& a, const Counts& b) {
          return Counts{a.users + b.users, a.views + b.views, std::min(a.first_seen, b.first_seen)};
        })
        .map([](const auto& entry) {
          const auto& [page, counts] = entry;
          return Row{page.url, page.device, counts.users, counts.views, counts.first_seen};
        })
        .save_as_parquet_file(ctx.args().at(1));
  });
}
