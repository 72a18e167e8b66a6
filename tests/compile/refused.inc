// Mistakes that must not compile. Each comment gives a part of the next line's error.
#include <iskra/iskra.h>

#include <unordered_set>

using Lines = iskra::Rdd<std::string>;
using Numbers = iskra::Rdd<int>;

int twice(int number) { return 2 * number; }

struct Scaler {
  int factor = 2;
  void scale(const Numbers& numbers) const {
    // Iskra: cannot travel to an executor
    numbers.map([this](int n) { return n * factor; });
  }
};

void captures(const Numbers& numbers, int limit, const int* pointer, const std::string& text) {
  // Iskra: Capture plain data by value
  numbers.filter([&limit](int n) { return n < limit; });
  // Iskra: cannot travel to an executor
  numbers.map([pointer](int n) { return n + *pointer; });
  // Iskra: iskra::bind(f, values...)
  numbers.map([text](int n) { return text[n]; });
  // Iskra: cannot travel to an executor
  numbers.map([view = std::string_view(text)](int n) { return view[n]; });
  // Iskra: iskra::fn<f>
  numbers.map(twice);
  // Iskra: cannot travel to an executor
  numbers.reduce([&limit](int a, int b) { return (a + b) % limit; });
}

void views(const Lines& lines) {
  // Iskra: takes its record by value and returns a view
  lines.flat_map([](std::string line) { return line | std::views::drop(1) | std::views::take(2); });
  // Iskra: takes its record by value and returns a view
  lines.flat_map([](std::string line) { return line | std::views::transform(std::negate<>{}); });
}

int larger(int a, int b) { return std::max(a, b); }

// The compiler reports each pair of types once, so each line has a pair of its own.
void totals(iskra::Context& ctx, const Numbers& numbers, const iskra::Rdd<float>& floats,
            const iskra::Rdd<std::pair<int, double>>& doubles, const iskra::Rdd<bool>& flags) {
  // Iskra: would convert floating point to an integer
  numbers.aggregate(0, [](auto total, int n) { return total + 0.5 * n; }, std::plus<>{});
  // Iskra: would convert floating point to an integer
  doubles.reduce_by_key([](long a, long b) { return a + b; });
  // Iskra: would convert floating point to an integer
  doubles.reduce([](std::pair<int, short> a, auto) { return a; });
  // Iskra: would convert floating point to an integer
  floats.reduce(iskra::fn<larger>);
  // Iskra: would convert floating point to an integer
  floats.fold(0, std::plus<unsigned>{});
  // Iskra: would convert floating point to an integer
  ctx.long_accumulator().add(0.5L);
  // Iskra: would convert floating point to an integer
  ctx.accumulator(short{0}) += 0.5F;
  // Iskra: would convert floating point to an integer
  numbers.fold(0.5L, std::plus<>{});
  // Iskra: would convert floating point to an integer
  ctx.collection_accumulator<std::pair<char, int>>().add({0.5, 1});
  // Iskra: would convert floating point to an integer
  ctx.empty_rdd<std::optional<float>>().reduce([](std::optional<char> a, auto) { return a; });
  // Iskra: a sum of bools
  flags.reduce(std::plus<>{});
}

void objects(const std::string& path) {
  // Iskra: per_executor cannot see what this function captures
  iskra::per_executor([&] { return path; });
  // Iskra: Name them in a key
  iskra::per_executor([path] { return path; });
}

template <class Given>
constexpr bool kTakesAsFlag = requires(Numbers numbers, Given flag) { numbers.sample(flag, 1); } ||
                              requires(Numbers numbers, Given flag) { numbers.coalesce(1, flag); };
static_assert(kTakesAsFlag<bool> && !kTakesAsFlag<double> && !kTakesAsFlag<int>);

struct Tagged : std::vector<int> {
  int tag;
};

void derived(const iskra::Rdd<Tagged>& tagged) {
  // Iskra: cannot be serialized
  tagged.collect();
}

struct Unlisted {
  int number;
};

struct Unordered {
  int number;
};
template <>
struct iskra::Codec<Unordered> {
  static void encode(Writer& out, const Unordered& value) { out.write(value.number); }
  static Unordered decode(Reader& in) { return {in.read<int>()}; }
};

void records(const iskra::Rdd<Unlisted>& unlisted,
             const iskra::Rdd<std::pair<std::unordered_set<int>, int>>& by_set,
             const iskra::Rdd<std::pair<Unordered, int>>& by_unordered) {
  // Iskra: cannot be serialized
  unlisted.collect();
  // Iskra: cannot be hashed
  by_set.reduce_by_key(std::plus<>{});
  // Iskra: has no order
  by_unordered.sort_by_key();
}

void comparators(const iskra::Rdd<std::pair<int, int>>& pairs) {
  // Iskra: comparator takes two keys
  pairs.sort_by_key([](int a, int b) { return a - b; });
  // Iskra: comparator takes two keys
  pairs.sort_by_key([](int a, int b) { return a <=> b; });
  // Iskra: comparator takes two keys
  pairs.sort_by_key([](std::pair<int, int> a, std::pair<int, int> b) { return a < b; });
}
