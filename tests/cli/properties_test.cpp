// The syntax of --properties-file.
#include "cli/properties.h"

#include <gmock/gmock.h>
#include <iskra/error.h>

#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using Properties = std::vector<Property>;
using test::says;

Properties read(const std::string& text) {
  const test::TempFolder folder;
  return read_properties(test::write_file(folder / "defaults.conf", text));
}

std::string refusal(const std::string& text) {
  return test::thrown<ConfigError>([&] { read(text); });
}

TEST(Properties, AKeyEndsAtASpaceAnEqualsSignOrAColon) {
  EXPECT_EQ(read("a 1\n  b=2\nc\t: 3 \nd = = #4\ne\nf\\ \\:g s3://h\n"),
            (Properties{
                {"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", "= #4"}, {"e", ""}, {"f :g", "s3://h"}}));
}

TEST(Properties, EachKindOfLineEndGivesTheSameWithOrWithoutAByteOrderMark) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    for (std::string text : {"", "\xEF\xBB\xBF"}) {
      for (const char* line : {"a x,\\", "   #y", "", " # not continued \\", "! b 0", "b c\\\\"}) {
        text += line + end;
      }
      EXPECT_EQ(read(text + "c 1\\"), (Properties{{"a", "x,#y"}, {"b", "c\\"}, {"c", "1"}}));
    }
  }
}

TEST(Properties, EscapesAreJavasAndTrimmingKeepsLineEnds) {
  EXPECT_EQ(read(R"(a \u00e9\uD83D\uDE00я\tb\q)"), (Properties{{"a", "é😀я\tbq"}}));
  EXPECT_EQ(read(R"(a \t\r\n\ )"), (Properties{{"a", "\r\n"}}));
}

TEST(Properties, ABadFileIsNamedWithItsLine) {
  EXPECT_THAT(refusal("a 1\nb C:\\users"), says({"defaults.conf, line 2", "\\uXXXX"}));
  EXPECT_THAT(refusal("a \\u00"), says({"line 1"}));
  EXPECT_THAT(refusal("# caf\xE9\na caf\xE9"), says({"line 2", "UTF-8"}));
  EXPECT_THAT(refusal(std::string("\xFF\xFEz\0", 4)), says({"UTF-16"}));
  const test::TempFolder folder;
  for (const std::string& path : {folder.path(), folder / "absent"}) {
    EXPECT_THAT(test::thrown<IoError>([&] { read_properties(path); }), says({"cannot read", path}));
  }
}

}  // namespace
}  // namespace iskra::detail
