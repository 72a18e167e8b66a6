// The records that the tests of the formats save. spark_rows.py makes the same ones.
#pragma once

#include <iskra/iskra.h>

#include <map>

namespace iskra::test {

// What CSV can hold.
struct Flat {
  std::int64_t id = 0;
  std::string name;
  std::optional<double> score;
  bool flag = false;
  std::int8_t tiny = 0;
  float ratio = 0;
  Date day;
  Timestamp at;
  std::optional<std::string> note;

  bool operator==(const Flat&) const = default;
};
ISKRA_RECORD(Flat, id, name, score, flag, tiny, ratio, day, at, note)

struct Nested {
  std::int64_t id = 0;
  Bytes blob;
  std::vector<std::optional<std::int32_t>> list;
  std::map<std::string, std::vector<std::int64_t>> counts;
  std::optional<Flat> inner;

  bool operator==(const Nested&) const = default;
};
ISKRA_RECORD(Nested, id, blob, list, counts, inner)

using Keyed = std::pair<std::int64_t, std::string>;

inline Flat flat_row(std::int64_t id) {
  constexpr std::array kNames{"plain",      "",         "a,b;c",      "say \"hi\"",
                              "two\nlines", " padded ", "искра 火花", "back\\slash"};
  Flat row{id, kNames.at(id % kNames.size())};
  if (id % 3 != 0) row.score = static_cast<double>(id) / 7 - 2;
  row.flag = id % 2 == 0;
  row.tiny = static_cast<std::int8_t>(id % 256 - 128);
  row.ratio = static_cast<float>(id % 1000) / 8;
  row.day = Date(std::chrono::days(id % 1000 * 37 - 3000));
  row.at = row.day + std::chrono::microseconds(id * 1'234'567);
  if (id % 5 != 0) row.note = "note " + std::to_string(id);
  return row;
}

inline Nested nested_row(std::int64_t id) {
  Nested row{id, Bytes(id % 4, static_cast<std::byte>(id))};
  for (int i = 0; i < id % 5; ++i) row.list.push_back(i == 2 ? std::nullopt : std::optional(-i));
  for (int i = 0; i < id % 3; ++i) row.counts["k" + std::to_string(i)].assign(i, id);
  if (id % 7 != 3) row.inner = flat_row(id);
  return row;
}

inline Keyed keyed_row(std::int64_t id) { return {id, flat_row(id).name}; }

inline std::string text_row(std::int64_t id) {
  return std::to_string(id) + " искра" + std::string(id % 100, '.');
}

// Those with the ids from 0 to `count` - 1.
template <auto Row>
auto rows(std::int64_t count) {
  std::vector<decltype(Row(0))> all;
  all.reserve(count);
  for (std::int64_t id = 0; id < count; ++id) all.push_back(Row(id));
  return all;
}

}  // namespace iskra::test
