// What the tests of tables share. Most of them run on each of the three formats.
#pragma once

#include <filesystem>

#include "tests/storage/formats.h"

namespace iskra::test {

struct Sale {
  std::int64_t id = 0;
  std::optional<std::string> shop;
  Date day;
};
ISKRA_RECORD(Sale, id, shop, day)
using Sales = std::vector<Sale>;

inline void PrintTo(const Sale& sale, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << sale.id << ' ' << sale.shop.value_or("null") << ' '
       << sale.day.time_since_epoch().count();
}

// A day of January 2026.
inline Date january(unsigned day) { return std::chrono::year(2026) / 1 / day; }

template <class T>
std::vector<T> in_order(std::vector<T> rows) {
  std::ranges::sort(rows, Less{});
  return rows;
}

using Names = std::vector<std::string>;
using Where = std::vector<Condition>;

// The parameter is "parquet", "csv" or "json".
class Tables : public Formats, public testing::WithParamInterface<std::string> {
 protected:
  template <class T>
  static void save(const Rdd<T>& rows, const std::string& path, const Names& by = {},
                   SaveMode mode = SaveMode::kErrorIfExists) {
    if (GetParam() == "csv") return rows.save_as_csv_file(path, {.partition_by = by}, mode);
    if (GetParam() == "json") return rows.save_as_json_file(path, {.partition_by = by}, mode);
    rows.save_as_parquet_file(path, {.row_group_bytes = 2000, .partition_by = by}, mode);
  }
  template <class T>
  void save(const std::vector<T>& rows, const std::string& path, const Names& by = {},
            SaveMode mode = SaveMode::kErrorIfExists) const {
    save(ctx_.parallelize(rows, 2), path, by, mode);
  }

  template <class T = Sale>
  [[nodiscard]] Rdd<T> table(const std::string& path, const Where& where = {},
                             const std::string& file_column = {}) const {
    if (GetParam() == "csv")
      return ctx_.csv_file<T>(path, {.where = where, .file_name_column = file_column});
    if (GetParam() == "json")
      return ctx_.json_file<T>(path, {.where = where, .file_name_column = file_column});
    return ctx_.parquet_file<T>(path, {.where = where, .file_name_column = file_column});
  }
  template <class T = Sale>
  std::vector<T> read(const std::string& path,
                      const Where& where = {}) const {  // NOLINT(modernize-use-nodiscard)
    return in_order(table<T>(path, where).collect());
  }

  // The paths of all files in a folder, from that folder on.
  static Names files_in(const std::string& folder) {
    Names names = files_under(folder);
    for (std::string& name : names) name.erase(0, folder.size() + 1);
    return names;
  }

  std::string out_ = fresh();
};

#define ISKRA_IN_EACH_FORMAT(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(In, Suite, testing::Values("parquet", "csv", "json"), \
                           [](const auto& format) { return format.param; })

}  // namespace iskra::test
