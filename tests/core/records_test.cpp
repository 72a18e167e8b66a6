// How records become bytes, and how they are ordered and hashed.
#include <gtest/gtest.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>
#include <iskra/partitioner.h>
#include <iskra/record.h>
#include <rapidcheck.h>

#include <deque>
#include <list>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace {

struct Order {
  std::int64_t id = 0;
  std::string customer;
  double price = 0;
};
ISKRA_RECORD(Order, id, customer, price)

struct Shipment {
  Order order;
  std::optional<std::string> note;
  int not_listed = 0;
};
ISKRA_PARTIAL_RECORD(Shipment, order, note)

struct Tree {
  int value = 0;
  std::vector<Tree> children;
};
ISKRA_RECORD(Tree, value, children)

struct Backwards {
  int value = 0;
  bool operator<(const Backwards& other) const { return value > other.value; }
};
ISKRA_RECORD(Backwards, value)

enum class Colour : std::uint8_t { kRed, kBlue };

class Money {
 public:
  explicit Money(std::int64_t cents) : cents_(cents) {}
  [[nodiscard]] std::int64_t cents() const { return cents_; }
  bool operator==(const Money&) const = default;

 private:
  std::int64_t cents_;
};

}  // namespace

template <>
struct iskra::Codec<Money> {
  static void encode(Writer& out, const Money& money) { out.write(money.cents()); }
  static Money decode(Reader& in) { return Money(in.read<std::int64_t>()); }
};

namespace iskra::detail {
namespace {

using std::string;
using Numbers = std::vector<std::int64_t>;

template <class T>
bool is_refused(std::string_view bytes) {
  try {
    decoded<T>(bytes);
  } catch (const ParseError&) {
    return true;
  }
  return false;
}

// It comes back equal, takes exactly its own bytes, and is refused when they are cut short.
template <class T>
bool survives(const T& value) {
  const string bytes = encoded(value);
  const string followed = bytes + "next";
  Reader in(followed);
  return in.read<T>() == value && in.rest() == "next" &&
         is_refused<T>(bytes.substr(0, bytes.size() - 1)) &&
         is_refused<T>(bytes.substr(0, bytes.size() / 2));
}

// RapidCheck prints its seed; RC_PARAMS="seed=N" replays a run.
TEST(Codec, EveryKindOfRecordSurvives) {
  EXPECT_TRUE(rc::check([](std::int64_t n, double real, const string& text, const Numbers& all) {
    const auto small = static_cast<int>(n);
    const bool even = n % 2 == 0;
    const Order order{n, text, real};
    RC_ASSERT(survives(n) && survives(small) && survives(even) && survives(static_cast<char>(n)));
    RC_ASSERT(survives(real) && survives(static_cast<float>(real)));
    RC_ASSERT(survives(static_cast<long double>(real)));
    RC_ASSERT(survives(even ? Colour::kRed : Colour::kBlue) && survives(Money(n)));
    RC_ASSERT(survives(text) && survives(string(200, 'x') + text));
    RC_ASSERT(survives(all) && survives(std::vector<bool>(all.begin(), all.end())));
    RC_ASSERT(survives(std::array{text, text + "!"}));
    RC_ASSERT(survives(std::deque(all.begin(), all.end())));
    RC_ASSERT(survives(std::list(all.begin(), all.end())));
    RC_ASSERT(survives(std::multiset(all.begin(), all.end())));
    RC_ASSERT(survives(std::unordered_set(all.begin(), all.end())));
    RC_ASSERT(survives(std::map<string, Numbers>{{text, all}, {"", {}}}));
    RC_ASSERT(survives(std::unordered_map<int, string>{{small, text}, {1, ""}}));
    RC_ASSERT(survives(std::pair(text, std::tuple(n, all, std::tuple()))));
    RC_ASSERT(survives(even ? std::optional(text) : std::nullopt));
    using Choice = std::variant<std::monostate, int, string>;
    RC_ASSERT(survives(std::vector<Choice>{small, {}, text}));
    RC_ASSERT(survives(Shipment{order, text}));
    RC_ASSERT(survives(Tree{small, {{1, {{2, {}}}}, {3, {}}}}));
  }));
}

TEST(Codec, ArbitraryBytesAreARecordOrAParseError) {
  using Nested = std::map<string, std::vector<std::variant<Numbers, std::optional<Order>>>>;
  EXPECT_TRUE(rc::check([](std::uint8_t place, char byte) {
    string bytes = encoded(Nested{{"key", {Numbers{1, 2}, Order{1, "Ada", 2}}}});
    bytes[place % bytes.size()] = byte;
    if (is_refused<Nested>(bytes)) return;
    RC_ASSERT(encoded(decoded<Nested>(bytes)).size() <= bytes.size());
  }));
}

TEST(Codec, ImpossibleSizesAreRefusedBeforeAnythingIsAllocated) {
  const string huge = string(8, '\xFF') + "\x7F";
  EXPECT_TRUE(is_refused<string>(huge));
  EXPECT_TRUE(is_refused<Numbers>(huge));
  EXPECT_TRUE(is_refused<std::vector<string>>(huge));
  EXPECT_TRUE(is_refused<string>(string(11, '\x80')));
  EXPECT_TRUE((is_refused<std::variant<int, char>>("\x02....")));
  EXPECT_TRUE((is_refused<std::array<char, 2>>("\x03...")));
}

TEST(Codec, ReadingIntoARecordReplacesAllOfIt) {
  std::pair<Numbers, Shipment> record{{1, 2, 3}, {{1, "a long name, on the heap", 1}, "note"}};
  const std::pair<Numbers, Shipment> next{{4}, {{2, "Bo", 2}, {}}};
  Reader(encoded(next)).read_into(record);
  EXPECT_TRUE(record == next);
}

// Checkpoints hold these bytes.
TEST(Codec, TheEncodingIsFixed) {
  EXPECT_EQ(encoded(std::tuple(std::int16_t{258}, string("ab"), std::optional(true),
                               std::vector<char>{'x'})),
            "\x02\x01\x02"
            "ab\x01\x01\x01x");
  EXPECT_EQ(encoded(string(300, 'x')).substr(0, 3), "\xAC\x02x");
}

TEST(Record, ComparesItsListedFieldsInOrder) {
  const Order ada{1, "Ada", 9};
  EXPECT_TRUE((ada == Order{1, "Ada", 9}));
  EXPECT_TRUE((ada != Order{1, "Ada", 8}));
  EXPECT_TRUE((ada < Order{1, "Bo", 0}));
  EXPECT_TRUE((ada > Order{0, "Bo", 99}));
  EXPECT_TRUE((Shipment{ada, {}} < Shipment{ada, ""}));
  EXPECT_TRUE((Shipment{ada, {}, 1} == Shipment{ada, {}, 2}));
  EXPECT_TRUE((Tree{1, {{2, {}}}} < Tree{1, {{2, {{0, {}}}}}}));
  EXPECT_EQ(decoded<Shipment>(encoded(Shipment{ada, {}, 5})).not_listed, 0);
}

TEST(Record, NamesItsColumns) {
  EXPECT_EQ(column_names<Order>(), (std::array<std::string_view, 3>{"id", "customer", "price"}));
  EXPECT_EQ(column_names<Backwards>()[0], "value");
}

TEST(Record, KeepsItsOwnOrder) {
  EXPECT_GT(Backwards{1}, Backwards{2});
  EXPECT_LT(std::pair(Backwards{2}, 9), std::pair(Backwards{1}, 0));
  EXPECT_TRUE(Less{}(Backwards{2}, Backwards{1}));
  EXPECT_TRUE(Less{}(std::pair(Backwards{2}, 9), std::pair(Backwards{1}, 0)));
  EXPECT_LE(sort_prefix(Backwards{2}), sort_prefix(Backwards{1}));
}

template <class T>
bool is_ordered_as_by_std(const T& a, const T& b) {
  const bool prefixes_agree = a < b   ? sort_prefix(a) <= sort_prefix(b)
                              : b < a ? sort_prefix(b) <= sort_prefix(a)
                                      : sort_prefix(a) == sort_prefix(b);
  const bool exact = !kPrefixIsExact<T> || (sort_prefix(a) == sort_prefix(b)) == (a == b);
  return Less{}(a, b) == (a < b) && Less{}(b, a) == (b < a) && prefixes_agree && exact;
}

TEST(Order, AgreesWithTheStandardOrderAndWithItsPrefixes) {
  EXPECT_TRUE(rc::check([](std::int64_t a, std::int64_t b, const string& s, const string& t) {
    RC_ASSERT(is_ordered_as_by_std(a, b));
    RC_ASSERT(is_ordered_as_by_std<std::uint64_t>(a, b));
    RC_ASSERT(is_ordered_as_by_std<std::int8_t>(a, b));
    RC_ASSERT(is_ordered_as_by_std(s, t) && is_ordered_as_by_std(s, s + '\0' + t));
    RC_ASSERT(is_ordered_as_by_std(std::pair(a % 2, s), std::pair(b % 2, t)));
    RC_ASSERT(is_ordered_as_by_std(std::vector{s, t}, std::vector{s}));
    RC_ASSERT(is_ordered_as_by_std(std::optional(a), {}));
    using Either = std::variant<std::int64_t, string>;
    RC_ASSERT(is_ordered_as_by_std(Either(s), Either(b)));
  }));
}

TEST(Order, IsTotalForDoubles) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> rising{-Limits::infinity(),  -1.5, -0.0,
                                   Limits::denorm_min(), 2,    Limits::infinity(),
                                   -Limits::quiet_NaN()};
  for (std::size_t i = 1; i < rising.size(); ++i) {
    EXPECT_LT(compare(rising[i - 1], rising[i]), 0) << i;
    EXPECT_LT(sort_prefix(rising[i - 1]), sort_prefix(rising[i])) << i;
  }
  EXPECT_EQ(compare(-0.0, 0.0), 0);
  EXPECT_EQ(sort_prefix(-0.0), sort_prefix(0.0));
  EXPECT_EQ(compare(Limits::quiet_NaN(), -Limits::quiet_NaN()), 0);
}

// A change here moves keys to other partitions, and so changes every saved output.
TEST(Hash, IsTheSameInEveryReleaseAndOnEveryMachine) {
  const HashPartitioner partition(1'000'000);
  EXPECT_EQ((std::vector{partition(0), partition(std::int64_t{-1}), partition(1.5), partition(""),
                         partition("spark"), partition("eleven byte"), partition("twelve bytes"),
                         partition(std::pair(1, string("a")))}),
            (std::vector{13685, 352974, 133581, 844843, 601024, 586007, 556048, 906525}));
}

TEST(Hash, DependsOnlyOnTheKey) {
  const HashPartitioner partition(1'000'000);
  const string text = "abcdefghijklmnopqrstuvwxyz";
  for (std::size_t size = 0; size < text.size(); ++size) {
    EXPECT_EQ(partition(std::string_view(text).substr(0, size)), partition(text.substr(0, size)));
  }
  EXPECT_NE(partition(string("a")), partition(string("a\0", 2)));
  EXPECT_EQ(partition(std::nan("1")), partition(-std::nan("2")));
}

TEST(Hash, SpreadsRegularKeysEvenly) {
  for (const std::int64_t stride : {std::int64_t{1}, std::int64_t{16}, std::int64_t{1} << 32}) {
    std::vector<int> counts(16);
    for (std::int64_t key = 0; key < 16'000; ++key) ++counts.at(HashPartitioner(16)(key * stride));
    for (const int count : counts) EXPECT_NEAR(count, 1000, 150) << "stride " << stride;
  }
}

}  // namespace
}  // namespace iskra::detail
