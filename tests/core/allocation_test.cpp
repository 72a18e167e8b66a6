// The objects that a thread keeps when it deletes them.
#include <gtest/gtest.h>
#include <malloc.h>

#include <random>
#include <thread>

#include "core/record/new_and_delete.h"

namespace iskra::detail {
namespace {

TEST(KeptObjects, NeverOverlapAndAreAllFreedInTheEnd) {
  std::thread([] {
    constexpr std::size_t kMostKept = std::size_t{600} << 10;
    std::mt19937 random(1);
    const std::size_t before = mallinfo2().uordblks;
    keep_deleted_objects(true);
    for (int round = 0; round < 20; ++round) {
      std::vector<std::vector<char>> objects(5000);
      for (std::size_t i = 0; i < 4 * objects.size(); ++i) {
        const std::size_t size = 1 + random() % (round % 2 == 0 ? 600 : 40);
        objects[random() % objects.size()] = std::vector<char>(size, static_cast<char>(size));
      }
      for (std::vector<char>& object : objects) {
        ASSERT_EQ(object, std::vector<char>(object.size(), static_cast<char>(object.size())));
        ASSERT_GE(malloc_usable_size(object.data()), object.size());
      }
    }
    EXPECT_LE(mallinfo2().uordblks, before + kMostKept + kMostKept / 4);
    keep_deleted_objects(false);
    // The allocator has a small cache of its own.
    EXPECT_LE(mallinfo2().uordblks, before + kMostKept / 4);
  }).join();
}

}  // namespace
}  // namespace iskra::detail
