// The hash table, against std::map, for keys that take it through each of its forms.
#include <gtest/gtest.h>
#include <iskra/detail/engine/key_index.h>

#include <map>
#include <random>

namespace iskra::detail {
namespace {

constexpr unsigned kSeed = 3;

// Inserts `key_at(0)`, `key_at(1)` and so on in batches of any size, and looks up later keys before
// they are inserted. It does that twice, because an index that was cleared grows in other steps.
template <class KeyAt>
void expect_numbered_in_order(std::size_t count, KeyAt key_at) {
  using K = decltype(key_at(count));
  std::mt19937 random(kSeed);
  KeyIndex index;
  KeyBatch batch;
  for (int round = 0; round < 2; ++round, index.clear()) {
    std::map<K, std::uint32_t> numbers;
    for (std::size_t next = 0; next < count;) {
      std::vector<std::pair<K, bool>> pairs(random() % 3 == 0 ? random() % 9
                                                              : random() % (KeyBatch::kSize + 1));
      for (auto& pair : pairs) pair.first = key_at(next++);
      batch.pack(std::span(pairs));
      index.find(batch);
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        const auto known = numbers.find(pairs[i].first);
        ASSERT_EQ(batch.numbers()[i], known == numbers.end() ? KeyIndex::kAbsent : known->second)
            << next;
      }
      index.insert(batch);
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        ASSERT_EQ(batch.numbers()[i],
                  numbers.try_emplace(pairs[i].first, numbers.size()).first->second)
            << next;
      }
    }
    ASSERT_EQ(index.size(), numbers.size());
    Writer scratch;
    for (const auto& [key, number] : numbers) {
      ASSERT_TRUE(unpack_key<K>(index.key(number)) == key);
      ASSERT_EQ(index.hash(number), hash_key(key, scratch));
    }
  }
}

std::uint64_t scrambled(std::uint64_t number) { return mix(number + 1, 0x9E3779B97F4A7C15); }

TEST(KeyIndex, NumbersIntegersThatLieCloseTogether) {
  expect_numbered_in_order(40'000, [](std::size_t i) { return i / 3; });
  expect_numbered_in_order(40'000, [](std::size_t i) { return ~std::uint64_t{0} - i; });
  expect_numbered_in_order(40'000, [](std::size_t i) { return scrambled(i) % 20'000; });
  expect_numbered_in_order(5000, [](std::size_t i) { return static_cast<std::int8_t>(i); });
}

TEST(KeyIndex, NumbersIntegersThatLeaveTheirRange) {
  expect_numbered_in_order(40'000,
                           [](std::size_t i) { return 9000 - static_cast<std::int64_t>(i / 2); });
  expect_numbered_in_order(40'000, [](std::size_t i) { return i % 7000 == 6999 ? 20 * i : i; });
  expect_numbered_in_order(40'000, [](std::size_t i) { return scrambled(scrambled(i) % 15'000); });
}

TEST(KeyIndex, NumbersShortAndLongKeysInOneOrder) {
  const auto text = [](std::uint64_t number) {
    return std::string(number % 41, '\0') + std::to_string(number).substr(1);
  };
  expect_numbered_in_order(30'000, [&](std::size_t i) { return text(scrambled(i) % 9000); });
  expect_numbered_in_order(30'000, [&](std::size_t i) {
    return std::pair(text(i / 2 % 50), static_cast<int>(i / 100));
  });
}

}  // namespace
}  // namespace iskra::detail
