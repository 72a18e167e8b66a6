// sessions CLICKS OUTPUT: cuts each user's clicks into sessions at gaps over 30 minutes, by
// secondary sort. The output is ordered by clicks, descending, then by user and start.
#include <iskra/iskra.h>

struct Click {
  std::string user_id;
  std::int64_t ts;
  std::string url;
};
ISKRA_RECORD(Click, user_id, ts, url)

struct UserTime {
  std::string user;
  std::int64_t ts;
  std::string url;  // Breaks ties.
};
ISKRA_RECORD(UserTime, user, ts, url)

struct ByUser {
  int count;
  int partitions() const { return count; }
  int operator()(const UserTime& key) const {
    return static_cast<int>(std::hash<std::string>{}(key.user) % count);
  }
  bool operator==(const ByUser&) const = default;
};

struct Session {
  std::string user_id;
  std::int64_t start, stop, clicks;
  std::string landing;
};
ISKRA_RECORD(Session, user_id, start, stop, clicks, landing)

constexpr std::int64_t kGap = 30 * 60 * 1000;

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    ctx.json_file<Click>(ctx.args().at(0))
        .map([](const Click& c) {
          return std::pair{UserTime{c.user_id, c.ts, c.url}, std::monostate{}};
        })
        .repartition_and_sort_within_partitions(ByUser{4})
        .map_partitions([](auto& clicks) -> iskra::Generator<Session> {
          std::optional<Session> open;
          for (const auto& [click, none] : clicks) {
            if (open && open->user_id == click.user && click.ts - open->stop <= kGap) {
              open->stop = click.ts;
              ++open->clicks;
            } else {
              if (open) co_yield *open;
              open = Session{click.user, click.ts, click.ts, 1, click.url};
            }
          }
          if (open) co_yield *open;
        })
        .sort_by([](const Session& s) { return std::tuple{-s.clicks, s.user_id, s.start}; })
        .save_as_parquet_file(ctx.args().at(1));
  });
}
