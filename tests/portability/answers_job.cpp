// answers_job SAMPLES OUTPUT: prints answers that must be the same with every compiler and on every
// architecture, saves object files into OUTPUT, and reads those that an x86 machine saved into
// SAMPLES. The records have bytes above 127, since the sign of char is what most often differs.
#include <iskra/iskra.h>

#include <iostream>
#include <map>

namespace {

using Long = std::int64_t;

enum class Grade : char { kLow = 'a', kHigh = '\xE9' };

struct Place {
  std::string town;
  std::int16_t floor;
};
ISKRA_RECORD(Place, town, floor)

struct Visit {
  Long id;
  char letter;
  wchar_t wide_letter;
  Grade grade;
  bool is_first;
  float weight;
  double price;
  iskra::Date day;
  iskra::Decimal<20, 2> total;
  std::optional<Place> place;
  std::variant<int, std::string> code;
  std::vector<std::uint16_t> doors;
  std::map<std::string, double> fees;
};
ISKRA_RECORD(Visit, id, letter, wide_letter, grade, is_first, weight, price, day, total, place,
             code, doors, fees)

// Its length runs from 0 to 299, through each way in which a key is packed, hashed and scanned.
std::string text_of(Long n) {
  std::string text;
  for (Long i = 0; i < n % 300; ++i) text += static_cast<char>(n * 31 + i * i * 7);
  return text;
}

char letter_of(Long n) { return static_cast<char>(n * 37); }

double real_of(Long n) { return static_cast<double>(n * n % 1009) * 0.1 - 33.3; }

Visit visit_of(Long n) {
  Visit visit{.id = n * -7'777'777'777,
              .letter = letter_of(n),
              .wide_letter = static_cast<wchar_t>(0x400 + n),
              .grade = n % 2 == 0 ? Grade::kLow : Grade::kHigh,
              .is_first = n % 3 == 0,
              .weight = static_cast<float>(real_of(n)),
              .price = real_of(n + 1),
              .day = iskra::Date(std::chrono::days(n * 400 - 5000)),
              .total = iskra::Decimal<20, 2>(std::to_string(n * -13) + ".25"),
              .place = {},
              .code = static_cast<int>(n),
              .doors = std::vector<std::uint16_t>(n % 4, static_cast<std::uint16_t>(n * 999)),
              .fees = {{text_of(n % 5), real_of(n + 2)}}};
  if (n % 2 == 0) visit.place = Place{text_of(n), static_cast<std::int16_t>(-n)};
  if (n % 5 == 0) visit.code = text_of(n % 13);
  return visit;
}

// Prints the FNV-1a hash of the answer's encoding, so that the encoding is compared too.
template <class T>
void print(std::string_view name, const T& answer) {
  iskra::Writer out;
  out.write(answer);
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : out.bytes())
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  std::cout << name << ": " << std::hex << hash << '\n';
}

// The partition that each of 600 keys gets.
template <class KeyOf>
void print_partitions(std::string_view name, KeyOf key_of) {
  const iskra::HashPartitioner partitioner(1'000'003);
  std::vector<int> partitions;
  partitions.reserve(600);
  for (Long n = 0; n < 600; ++n) partitions.push_back(partitioner(key_of(n)));
  print("partitions of " + std::string(name), partitions);
}

void print_keys(const iskra::Rdd<Long>& numbers) {
  print_partitions("integers", [](Long n) { return n * -1'234'567; });
  print_partitions("chars", letter_of);
  print_partitions("doubles", real_of);
  print_partitions("strings", text_of);
  print_partitions("records", visit_of);
  // The NaN that a processor makes is negative on x86, and positive on arm64.
  const volatile double zero = 0;
  const double nan = zero / zero;
  print_partitions("NaNs", [nan](Long n) { return std::pair(n, nan); });

  const auto counts = numbers.map([](Long n) { return std::pair(text_of(n % 450), n); });
  print("rows of each partition of a shuffle",
        counts.reduce_by_key(std::plus<>{}, 5).glom().collect());
  print("order of chars", numbers.sort_by(iskra::fn<letter_of>).collect());
  print("order of strings", numbers.sort_by(iskra::fn<text_of>).collect());
  const auto with_nan = [nan](Long n) {
    return std::tuple(iskra::descending(n % 7 == 0 ? nan : real_of(n % 50)), letter_of(n));
  };
  print("order of tuples", numbers.sort_by(with_nan).collect());
  print("distinct strings", counts.keys().count_approx_distinct());
}

void print_numbers(const iskra::Rdd<Long>& numbers) {
  const auto reals = numbers.map(iskra::fn<real_of>);
  const iskra::StatCounter stats = reals.stats();
  print("statistics", std::tuple(stats.mean(), stats.variance(), reals.sum()));
  print("a function's own arithmetic",
        reals.map([](double x) { return x * x + 0.3 * x; }).collect());
  print("sample", numbers.sample(false, 0.3, 7).collect());
  print("sample with replacement", numbers.sample(true, 2.5, 7).collect());
}

void print_text(const iskra::Rdd<Long>& numbers) {
  const auto texts = numbers.map(iskra::fn<text_of>);
  print("words",
        texts.flat_map([](const std::string& text) { return iskra::split_words(text); }).collect());
  print(
      "fields",
      texts.flat_map([](const std::string& text) { return iskra::split(text, '\xE9'); }).collect());
  const auto parsed = [](Long n) {
    const std::string line = std::to_string(n * n * n * n * n * n) + "\xE9" + std::to_string(-n);
    const auto [large, negative] = iskra::split<2>(line, '\xE9');
    return std::pair(iskra::parse<Long>(large), iskra::parse<int>(negative));
  };
  print("parsed numbers", numbers.map(parsed).collect());
}

// x86 and arm64 have different long doubles, so the second must refuse the file of the first.
bool reads_or_refuses_long_doubles(const iskra::Context& ctx, const std::string& file) {
  constexpr bool kIsX86 = std::numeric_limits<long double>::digits == 64;
  try {
    return ctx.object_file<long double>(file).collect() == std::vector{1.5L, -2.25L} && kIsX86;
  } catch (const iskra::JobError& error) {
    return !kIsX86 && std::string(error.what()).find("arm64 long double") != std::string::npos;
  }
}

void exchange_files(const iskra::Context& ctx, const std::string& samples, const std::string& out) {
  const auto visits = ctx.range(0, 40, 1, 1).map(iskra::fn<visit_of>);
  visits.save_as_object_file(out + "/visits");
  ctx.parallelize({1.5L, -2.25L}, 1).save_as_object_file(out + "/long-doubles");
  std::cout << std::boolalpha << "the sample holds the visits: "
            << (ctx.object_file<Visit>(samples + "/visits").collect() == visits.collect()) << '\n'
            << "long doubles are right or refused: "
            << reads_or_refuses_long_doubles(ctx, samples + "/long-doubles") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const auto numbers = ctx.range(0, 900, 1, 3);
    print_keys(numbers);
    print_numbers(numbers);
    print_text(numbers);
    exchange_files(ctx, ctx.args().at(0), ctx.args().at(1));
  });
}
