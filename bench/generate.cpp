// Writes the benchmark's input tables. See README.md for their formats.
//
//   generate FOLDER SCALE SEED [TABLE...]
//
// Every random choice uses integer arithmetic alone and every part file has its own random
// stream, so the bytes depend on SCALE and SEED, not on the machine or its standard library.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace {

using u64 = std::uint64_t;

constexpr u64 kPartsPerTable = 8;
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kBase64 =
    "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";

// A one-to-one scrambling of the integers below 2^bits (SplitMix64's finalizer, narrowed).
u64 scramble(u64 x, int bits) {
  const u64 mask = ~u64{0} >> (64 - bits);
  x = (x + 0x9e3779b97f4a7c15) & mask;
  x = ((x ^ (x >> bits / 2)) * 0xbf58476d1ce4e5b9) & mask;
  x = ((x ^ (x >> bits / 2)) * 0x94d049bb133111eb) & mask;
  return x ^ (x >> bits / 2);
}

// Ids are sparse, so that no engine can replace a hash table with an array.
u64 sparse_id(u64 index) { return scramble(index, 31); }

class Random {
 public:
  Random(u64 seed, std::string_view stream) : state_(scramble(seed, 64)) {
    for (unsigned char c : stream) state_ = scramble(state_ ^ c, 64);
  }
  u64 next() { return scramble(state_ += 0x9e3779b97f4a7c15, 64); }
  u64 below(u64 n) { return static_cast<u64>((static_cast<unsigned __int128>(next()) * n) >> 64); }
  bool one_in(u64 n) { return below(n) == 0; }
  std::string text(u64 length, std::string_view alphabet) {
    std::string result(length, ' ');
    for (char& c : result) c = alphabet[below(alphabet.size())];
    return result;
  }

 private:
  u64 state_;
};

// Draws a rank in [0, n) with probability proportional to 1 / (rank + offset).
class Zipf {
 public:
  explicit Zipf(u64 n, u64 offset = 1) {
    u64 total = 0;
    for (u64 rank = 0; rank < n; ++rank) ends_.push_back(total += (u64{1} << 48) / (rank + offset));
    shift_ = static_cast<int>(std::bit_width(total / n));
    for (u64 rank = 0; rank < n; ++rank) {
      while ((u64{guide_.size()} << shift_) < ends_[rank]) guide_.push_back(rank);
    }
  }
  u64 draw(Random& random) const {
    const u64 point = random.below(ends_.back());
    u64 rank = guide_[point >> shift_];
    while (ends_[rank] <= point) ++rank;
    return rank;
  }

 private:
  std::vector<u64> ends_;   // Cumulative weights.
  std::vector<u64> guide_;  // Where to start searching ends_, by a point's high bits.
  int shift_;
};

std::string& operator<<(std::string& out, std::string_view text) { return out += text; }
std::string& operator<<(std::string& out, u64 number) {
  char digits[20];
  return out.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
}

struct Dataset {
  std::filesystem::path folder;
  double scale;
  u64 seed;
  std::unordered_set<std::string> tables;  // Those to write, or none for all.

  u64 scaled(u64 count) const {
    return std::max<u64>(1, std::llround(static_cast<double>(count) * scale));
  }

  // Calls append_row(out, random, row) for each row, and ends the row with a newline.
  void write(const std::string& table, u64 rows, const auto& append_row) const {
    if (!tables.empty() && !tables.contains(table)) return;
    std::filesystem::create_directories(folder / table);
    const auto write_part = [&](u64 part) {
      const std::string name = table + "/part-0000" + std::to_string(part);
      std::ofstream file(folder / name, std::ios::binary);
      Random random(seed, name);
      std::string out;
      const u64 end = rows * (part + 1) / kPartsPerTable;
      for (u64 row = rows * part / kPartsPerTable; row < end; ++row) {
        append_row(out, random, row);
        out << "\n";
        if (out.size() >= 1 << 20 || row + 1 == end) {
          file << out;
          out.clear();
        }
      }
      if (!file.flush()) throw std::runtime_error("cannot write " + (folder / name).string());
    };
    std::vector<std::future<void>> parts;
    parts.reserve(kPartsPerTable);
    for (u64 part = 0; part < kPartsPerTable; ++part) {
      parts.push_back(std::async(std::launch::async, write_part, part));
    }
    for (auto& part : parts) part.get();
  }
};

// Distinct words. As in real text, rare words are longer and a few are very long.
std::vector<std::string> make_words(u64 count, Random random) {
  std::vector<std::string> words;
  std::unordered_set<std::string> seen;
  while (words.size() < count) {
    u64 length = 2 + std::bit_width(words.size()) / 4 + random.below(5);
    if (words.size() >= 1000 && random.one_in(50)) length += random.below(20);
    std::string word = random.text(length, kLetters);
    if (seen.insert(word).second) words.push_back(std::move(word));
  }
  return words;
}

void write_text(const Dataset& data) {
  const auto words = make_words(1'000'000, Random(data.seed, "vocabulary"));
  const Zipf zipf(words.size());
  data.write("text", data.scaled(11'500'000), [&](std::string& out, Random& random, u64) {
    for (u64 left = random.below(25); left > 0; --left) {
      out << words[zipf.draw(random)];
      if (left > 1) out << (random.one_in(50) ? " \t" : " ");
    }
  });
}

void write_records(const Dataset& data) {
  const u64 first = Random(data.seed, "keys").next();
  data.write("records", data.scaled(10'000'000), [&](std::string& out, Random& random, u64 row) {
    const u64 key = scramble(first + row, 60);
    for (int shift = 54; shift >= 0; shift -= 6) out += kBase64[(key >> shift) & 63];
    out << random.text(25, kBase64);
    for (int run = 0; run < 8; ++run) out.append(8, kLetters[random.below(kLetters.size())]);
  });
}

void write_customers_and_orders(const Dataset& data) {
  const u64 customers = data.scaled(2'000'000);
  const auto regions = make_words(25, Random(data.seed, "regions"));
  data.write("customers", customers, [&](std::string& out, Random& random, u64 row) {
    out << sparse_id(row) << "\t" << regions[random.below(regions.size())] << "\t"
        << random.text(12, kLetters);
  });
  data.write("orders", data.scaled(20'000'000), [&](std::string& out, Random& random, u64 row) {
    out << row << "\t" << sparse_id(random.below(customers + customers / 50)) << "\t"
        << 1 + random.below(20) << "\t" << 1 + random.below(100'000);
  });
}

// Every tenth edge belongs to a ring, which gives each vertex an edge in and an edge out.
void write_edges(const Dataset& data) {
  const u64 vertices = data.scaled(1'000'000);
  const Zipf sources(vertices, 1000), targets(vertices, 10);
  data.write("edges", 10 * vertices, [&](std::string& out, Random& random, u64 row) {
    const bool ring = row % 10 == 0;
    const u64 source = ring ? row / 10 : (sources.draw(random) + vertices / 2) % vertices;
    const u64 target = ring ? (source + 1) % vertices : targets.draw(random);
    out << sparse_id(source) << "\t" << sparse_id(target);
  });
}

// Decoy "tags" members and two spellings of one letter defeat anything but a real JSON parser.
void write_reviews(const Dataset& data) {
  const auto words = make_words(5000, Random(data.seed, "review words"));
  const Zipf shops(data.scaled(20'000), 10), tags(500), prose(words.size());
  data.write("reviews", data.scaled(1'200'000), [&](std::string& out, Random& random, u64 row) {
    const u64 shop = shops.draw(random);
    const auto append_tags = [&](u64 count) {
      out << R"("tags":[)";
      for (u64 i = 0; i < count; ++i) {
        const u64 tag = (tags.draw(random) + shop) % 500;
        out << (i > 0 ? ",\"" : "\"") << words[tag];
        if (tag % 8 == 0) out << (random.one_in(2) ? "\\u00e9" : "\xc3\xa9");
        out << "\"";
      }
      out << "]";
    };
    out << sparse_id(shop) << "\t"
        << R"({"id":)" << row << R"(,"user":{"name":")" << random.text(8, kLetters) << R"(",)";
    append_tags(random.below(3));
    out << R"(},"text":")";
    for (u64 left = 5 + random.below(35); left > 0; --left) {
      out << (random.one_in(100) ? R"(\"tags\":[\n)" : words[prose.draw(random)]) << " ";
    }
    out << R"(","review":{"stars":)" << 1 + random.below(5) << R"(,"reply":null)";
    if (!random.one_in(20)) {
      out << ",";
      append_tags(random.below(8));
    }
    out << "}}";
  });
}

void write_pairs(const Dataset& data) {
  const Zipf keys(data.scaled(1'000'000));
  data.write("pairs", data.scaled(30'000'000), [&](std::string& out, Random& random, u64) {
    out << sparse_id(keys.draw(random)) << "\t" << random.below(1'000'000);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) throw std::invalid_argument("usage: generate FOLDER SCALE SEED [TABLE...]");
  const Dataset data{argv[1], std::stod(argv[2]), std::stoull(argv[3]), {argv + 4, argv + argc}};
  if (!(data.scale > 0 && data.scale <= 1000)) {
    throw std::invalid_argument("SCALE must be above 0 and at most 1000");
  }
  write_text(data);
  write_records(data);
  write_customers_and_orders(data);
  write_edges(data);
  write_reviews(data);
  write_pairs(data);
} catch (const std::exception& error) {
  std::cerr << "generate: " << error.what() << '\n';
  return 1;
}
