// What the tests of the formats share.
#pragma once

#include "tests/storage/rows.h"
#include "tests/support/context.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::test {

class Formats : public testing::Test {
 protected:
  std::string file(std::string_view bytes,
                   const std::string& name = "in") const {  // NOLINT(modernize-use-nodiscard)
    return write_file(folder_ / name, bytes);
  }
  // A folder that does not exist yet.
  std::string fresh() { return folder_ / ("out" + std::to_string(++outputs_)); }

  // No cut of the file to `shortest_cut` bytes or more passes, and no flipped bit gives other
  // records.
  template <class Read>
  void expect_damage_is_found(const std::string& path, std::size_t step, Read read,
                              std::size_t shortest_cut = 0) const {
    const std::string whole = read_file(path);
    const auto expected = read(path);
    const std::string copy = folder_ / ("damaged-" + path.substr(path.rfind('/') + 1));
    for (std::size_t at = 0; at < whole.size(); at += step) {
      SCOPED_TRACE(at);
      write_file(copy, whole.substr(0, at));
      if (at >= shortest_cut) {
        EXPECT_THAT(thrown<Error>([&] { read(copy); }), says({copy}));
      }
      std::string flipped = whole;
      flipped[at] ^= 4;
      try {
        EXPECT_TRUE(read(write_file(copy, flipped)) == expected);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), says({copy}));
      }
    }
  }

  TempFolder folder_;
  Context ctx_ = quiet_context();

 private:
  int outputs_ = 0;
};

}  // namespace iskra::test
