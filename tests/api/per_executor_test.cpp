// per_executor never hands out an object that another function has built.
#include "tests/api/common.h"

namespace iskra::test {
namespace {

int three() { return 3; }
int four() { return 4; }

TEST(PerExecutor, EachTargetOfAStdFunctionHasItsOwnObject) {
  const Context ctx = quiet_context();
  const auto digits = ctx.range(0, 1).map([](Long) {
    const std::vector<std::function<int()>> makers{[] { return 1; }, [] { return 2; }, three, four};
    int number = 0;
    for (const auto& make : makers) number = number * 10 + per_executor("key", make);
    return std::pair(number, &per_executor("key", makers[0]) == &per_executor("key", makers[0]));
  });
  EXPECT_EQ(digits.first(), std::pair(1234, true));
}

}  // namespace
}  // namespace iskra::test
