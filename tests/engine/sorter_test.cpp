// The sorter, for each kind of key and with and without spills, against std::stable_sort.
#include <gtest/gtest.h>
#include <iskra/column_types.h>
#include <iskra/descending.h>
#include <iskra/detail/engine/sorter.h>
#include <iskra/record.h>

#include <map>
#include <random>

#include "tests/engine/test_task.h"

namespace iskra::test {
namespace {

using detail::has_sort_bytes;
using std::string;

constexpr unsigned kSeed = 5;

enum class Level : std::int8_t { kLow = -3, kHigh = 4 };

enum class Reversed { kOne, kTwo };
bool operator<(Reversed a, Reversed b) { return static_cast<int>(a) > static_cast<int>(b); }

struct Visit {
  string user;
  std::optional<Date> day;
  float share = 0;
};
ISKRA_RECORD(Visit, user, day, share)

struct ByLength {
  bool operator<(const ByLength& other) const { return text.size() < other.text.size(); }

  string text;
};
ISKRA_RECORD(ByLength, text)

struct Tree {
  std::vector<Tree> children;
};
ISKRA_RECORD(Tree, children)

// A record that is ordered by its fields, and encoded the other way round.
struct Swapped {
  int first = 0;
  string second;
};
ISKRA_RECORD(Swapped, first, second)

}  // namespace
}  // namespace iskra::test

template <>
struct iskra::Codec<iskra::test::Swapped> {
  static void encode(Writer& out, const test::Swapped& value) {
    out.write(std::pair(value.second, value.first));
  }
  static test::Swapped decode(Reader& in) {
    auto second = in.read<std::string>();
    return {in.read<int>(), std::move(second)};
  }
};

namespace iskra::test {
namespace {

// Draws from few values, which lie at the edges of their types or are the starts of one another.
class Values {
 public:
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  template <class T>
  T integer() {
    using Limits = std::numeric_limits<T>;
    return one_of<T>(
        {Limits::min(), Limits::max(), 0, 1, static_cast<T>(-1), static_cast<T>(random_())});
  }
  double real() {
    using Limits = std::numeric_limits<double>;
    return one_of({0.0, -0.0, 1.5, -1.5, Limits::infinity(), -Limits::infinity(),
                   Limits::quiet_NaN(), -Limits::quiet_NaN(), Limits::denorm_min(),
                   static_cast<double>(random_())});
  }
  string text() {
    string all(one_of({0, 0, 7, 8, 15, 40}), 'a');
    for (auto left = random_() % 4; left > 0; --left)
      all += one_of({'\0', '\1', '\2', 'a', '\xFF'});
    return all;
  }
  template <class T>
  std::optional<T> maybe(T value) {
    return random_() % 3 == 0 ? std::nullopt : std::optional(value);
  }
  std::vector<string> texts() {
    std::vector<string> all(random_() % 3);
    for (string& each : all) each = text();
    return all;
  }

 private:
  std::mt19937_64 random_{kSeed};
};

// The value has parts of varying size, since the sorter must find its end without decoding it.
template <class K, class Before = Less>
void expect_sorted(const std::vector<K>& keys, Before before = {}) {
  using Row = std::pair<K, std::tuple<std::size_t, std::optional<string>, std::vector<int>>>;
  std::vector<Row> rows;
  rows.reserve(keys.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    rows.push_back(
        {keys[i], {i, i % 2 == 0 ? std::optional("odd") : std::nullopt, std::vector<int>(i % 3)}});
  }
  for (const bool ascending : {true, false}) {
    std::vector<Row> expected = rows;
    std::ranges::stable_sort(expected, [&](const Row& a, const Row& b) {
      return ascending ? before(a.first, b.first) : before(b.first, a.first);
    });
    for (const bool spills : {false, true}) {
      TestTask task;
      task.table_share = spills ? 20'000 : 100'000'000;
      task.add_parent(rows, DependencyKind::kShuffle);
      const std::vector<Row> found = task.run<Row>(&detail::SortOperator<Row, Before>::open,
                                                   detail::shipped(ascending, before));
      EXPECT_TRUE(detail::encoded(found) == detail::encoded(expected))
          << typeid(K).name() << " ascending " << ascending << " spills " << spills << " seed "
          << kSeed;
      EXPECT_EQ(task.spill_files > 0, spills);
    }
  }
}

template <class Make>
auto drawn(Make make) {
  Values values;
  std::vector<decltype(make(values))> keys;
  while (keys.size() < 3000) keys.push_back(make(values));
  return keys;
}

template <bool HasBytes, class Make>
void expect_sorted_keys(Make make) {
  static_assert(has_sort_bytes<std::invoke_result_t<Make, Values&>>() == HasBytes);
  expect_sorted(drawn(make));
}

TEST(Sorter, OrdersNumbersAndTexts) {
  expect_sorted_keys<true>([](Values& v) { return v.real(); });
  expect_sorted_keys<true>([](Values& v) { return descending(v.integer<std::int64_t>()); });
  expect_sorted_keys<true>([](Values& v) { return v.text(); });
}

TEST(Sorter, OrdersCompoundKeysAsBytes) {
  expect_sorted_keys<true>([](Values& v) {
    return std::tuple{
        v.one_of({true, false}), v.integer<std::int8_t>(),   v.one_of({Level::kLow, Level::kHigh}),
        std::monostate{},        v.integer<std::uint16_t>(), v.integer<std::int64_t>()};
  });
  expect_sorted_keys<true>([](Values& v) {
    return Visit{v.text(), v.maybe(Date(Date::duration(v.integer<std::int8_t>()))),
                 static_cast<float>(v.real())};
  });
  expect_sorted_keys<true>([](Values& v) {
    using Either = std::variant<string, unsigned>;
    return std::tuple{descending(v.maybe(v.text())),
                      v.one_of({Either(v.text()), Either(v.integer<unsigned>())}),
                      descending(std::pair{descending(v.real()), v.texts()})};
  });
  expect_sorted_keys<true>([](Values& v) {
    return std::pair{std::map<string, int>{{v.text(), 1}, {v.text(), v.integer<int>()}}, v.texts()};
  });
}

TEST(Sorter, FollowsAUsersOrderAndEncoding) {
  expect_sorted_keys<false>([](Values& v) {
    return std::tuple{v.integer<std::int8_t>(), descending(ByLength{v.text()}),
                      v.one_of({Reversed::kOne, Reversed::kTwo})};
  });
  expect_sorted_keys<false>([](Values& v) { return Swapped{v.integer<int>(), v.text()}; });
  static_assert(!has_sort_bytes<Reversed>() && !has_sort_bytes<Tree>() &&
                !has_sort_bytes<long double>());
  expect_sorted(drawn([](Values& v) { return v.integer<int>(); }),
                [divisor = 7](int a, int b) { return a % divisor < b % divisor; });
}

// Each pass parts only one of these keys from the rest.
TEST(Sorter, NeedsNoStackForKeysThatAreStartsOfOneAnother) {
  std::vector<string> keys;
  for (std::size_t size = 12'000; size > 0; size -= 8) keys.emplace_back(size, 'a');
  expect_sorted(keys);
}

}  // namespace
}  // namespace iskra::test
