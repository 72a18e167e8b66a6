// The remedies for what refused.inc does.
#include <iskra/iskra.h>

int twice(int number) { return 2 * number; }

struct Listed {
  int number;
};
ISKRA_RECORD(Listed, number)

void captures(iskra::Context& ctx, const iskra::Rdd<int>& numbers, int limit, Listed listed,
              const std::string& text) {
  numbers.filter([limit, listed](int n) { return n < limit + listed.number; });
  numbers.map([shared = ctx.broadcast(text)](int n) { return shared->at(n); });
  numbers.map(iskra::bind([](const std::string& own, int n) { return own[n]; }, text));
  numbers.map(iskra::fn<twice>);
  numbers.aggregate(0.0, [](double total, int n) { return total + 0.5 * n; }, std::plus<>{});
  ctx.broadcast(ctx.args());
}

void views(const iskra::Rdd<std::string>& lines) {
  lines.flat_map([](const std::string& line) { return iskra::split_words(line); });
  lines.map([](const auto& line) { return std::string_view(line); });
  lines.map([](std::string_view line) { return line.substr(1); });
  lines.map([](std::string line) { return line; });
  lines.flat_map([](std::string line) { return iskra::split_words(line) | std::views::drop(1); });
  lines.flat_map([](const std::string& line) { return line | std::views::drop(1); });
  lines.flat_map([](std::string line) { return std::move(line) | std::views::drop(1); });
}

void totals(iskra::Context& ctx, const iskra::Rdd<double>& doubles) {
  doubles.aggregate(0, [](int count, double x) { return count + (x > 0); }, std::plus<>{});
  doubles.reduce([](auto a, float b) { return std::max<double>(a, b); });
  doubles.fold(0, std::plus<>{});
  ctx.double_accumulator().add(1);
  ctx.collection_accumulator<std::pair<int, std::string>>().add({1, "one"});
}

void records(const iskra::Rdd<std::pair<Listed, int>>& pairs) {
  pairs.reduce_by_key(std::plus<>{}).sort_by_key().keys().map(iskra::fn<&Listed::number>).collect();
}

enum Color : int { kRed = 1, kBlue = 2 };

void results(const iskra::Rdd<Color>& colors, std::optional<int> least) {
  colors.reduce([](Color a, Color b) { return a | b; });
  colors.filter(iskra::bind([](std::optional<int> bound, Color c) { return c > bound; }, least));
}
