// What a newcomer writes by mistake. Each line must get one short error, with the remedy that fits,
// however the expression goes on. A comment gives a part of the next line's error.
// Errors are short.
#include <iskra/iskra.h>

#include <iostream>
#include <map>
#include <optional>

using Lines = iskra::Rdd<std::string>;
using Numbers = iskra::Rdd<int>;
using Counts = iskra::Rdd<std::pair<std::string, int>>;

struct Order {
  std::string shop;
  double price;
  double with_tax() const { return price * 1.2; }
};
ISKRA_RECORD(Order, shop, price)

void parameters(const Lines& lines, const Counts& counts, const iskra::Rdd<Order>& orders) {
  // Iskra: parameter does not fit the records
  lines.map([](int n) { return 2 * n; }).filter([](int n) { return n > 2; }).sum();
  // Iskra: parameter does not fit the records
  orders.group_by([](const std::string& shop) { return shop; }).count();
  // Iskra: pass the value alone
  counts.map_values([](const std::pair<std::string, int>& pair) { return pair.second; }).collect();
  // Iskra: exactly one parameter
  counts.map([](const std::string& word, int count) { return word.size() * count; }).collect();
  // Iskra: exactly one parameter
  lines.foreach([] { std::cout << "a line\n"; });
  // Iskra: and not a comparator
  orders.sort_by([](const Order& a, const Order& b) { return a.price < b.price; }).take(3);
  // Iskra: and not a comparator
  counts.sort_by([](auto& a, auto& b) { return a.second > b.second; }).take(3);
  // Iskra: Take it by const reference
  lines.filter([](std::string& line) { return line.empty(); }).count();
  const auto words = lines.flat_map([](const std::string& line) { return iskra::split_words(line); });
  // Iskra: these records hold std::string_view
  words.map([](const std::string& word) { return std::pair(word, 1); }).reduce_by_key(std::plus{});
  // Iskra: gets a whole partition
  lines.map_partitions([](std::vector<std::string> all) { return all; }).collect();
}

void results(const Lines& lines, const Numbers& numbers) {
  // Iskra: use foreach
  lines.map([](const std::string& line) { std::cout << line; }).count();
  // Iskra: must return the record's key
  lines.key_by([](const std::string& line) { (void)line.size(); }).count();
  // Iskra: must return a bool
  lines.filter([](const std::string& line) { return line; }).count();
  // Iskra: must return a range
  numbers.flat_map([](int n) { return n + 1; }).sum();
}

void totals(const Lines& lines, const Numbers& numbers, const Counts& counts) {
  // Iskra: needs an RDD of std::pair
  lines.reduce_by_key(std::plus<>{}).collect();
  // Iskra: needs an RDD of numbers
  std::cout << counts.sum();
  // Iskra: must have two parameters
  numbers.reduce([](int n) { return n; });
  // Iskra: passes two values, without the key
  counts.reduce_by_key([](std::pair<std::string, int> a, std::pair<std::string, int>) { return a; });
  // Iskra: must return the result
  numbers.reduce([](int a, int b) { std::cout << a + b; });
  // Iskra: use aggregate
  numbers.reduce([](int a, int b) { return std::to_string(a + b); });
}

int twice(int number) { return 2 * number; }

struct Scaler {
  int factor = 2;
  void scale(const Numbers& numbers) const {
    // Iskra: holds a pointer, `this` or a view
    numbers.map([this](int n) { return n * factor; }).sum();
  }
};

void captures(const Numbers& numbers, const iskra::Rdd<Order>& orders, int limit,
              const std::string& text, std::map<int, int> table, std::optional<int> least,
              std::optional<double> most, const char* name, std::function<int(int)> erased) {
  // Iskra: [x], not [&] or [&x]
  numbers.filter([&](int n) { return n < limit; }).count();
  // Iskra: long_accumulator
  numbers.foreach([&limit](int n) { limit += n; });
  // Iskra: [x], not [&] or [&x]
  numbers.reduce([&limit](int a, int b) { return (a + b) % limit; });
  // Iskra: holds a string
  numbers.map([text](int n) { return text[n]; }).collect();
  // Iskra: ctx.broadcast(x)
  numbers.map([table](int n) { return table.at(n); }).sum();
  // Iskra: Join an RDD
  numbers.map([orders](int n) { return n + orders.count(); }).sum();
  // Iskra: Pass an optional or a variant with iskra::bind
  numbers.filter([least](int n) { return n > least.value_or(0); }).count();
  // Iskra: holds a std::optional
  numbers.filter([most](int n) { return n < most.value_or(0); }).count();
  // Iskra: holds a pointer, `this` or a view
  numbers.map([name](int n) { return name[n]; }).collect();
  const std::pair bounds(1, limit);
  // Iskra: holds a std::pair
  numbers.filter([bounds](int n) { return n > bounds.first && n < bounds.second; }).count();
  // Iskra: Pass the lambda itself
  numbers.map(erased).sum();
  // Iskra: Write iskra::fn<f>
  numbers.map(twice).sum();
  // Iskra: Write iskra::fn<&Type::member>
  orders.map(&Order::with_tax).sum();
}

// The compiler reports each type once, so each line has a type of its own.
template <int>
struct Unlisted {
  int number;
};

void records(iskra::Context& ctx, const Lines& lines, const Numbers& numbers) {
  // Iskra: cannot be serialized
  numbers.map([](int n) { return Unlisted<0>{n}; }).collect();
  // Iskra: cannot be serialized
  numbers.map([](int n) { return Unlisted<1>{n}; }).cache();
  // Iskra: cannot be serialized
  ctx.parallelize(std::vector<Unlisted<2>>(3)).count();
  // Iskra: cannot be serialized
  numbers.key_by([](int n) { return Unlisted<3>{n}; }).reduce_by_key(std::plus{}).count();
  // Iskra: not const char*
  numbers.map([](int n) { return n > 0 ? "some" : "none"; }).collect();
  // Iskra: has no text form
  numbers.map([](int n) { return Unlisted<4>{n}; }).save_as_text_file("out");
  // Iskra: same key type
  lines.zip_with_index().join(numbers.zip_with_index()).count();
  // Iskra: same record type
  lines.union_with(numbers).count();
}
