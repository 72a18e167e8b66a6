// Makes a suite look for leaks when its tests end, and not when its process exits. By then
// cpprestsdk has stopped its pool and dropped what was queued there, such as the last steps of a
// cancelled request, and LeakSanitizer would report those.

#ifdef __SANITIZE_ADDRESS__

#include <gtest/gtest.h>
#include <sanitizer/lsan_interface.h>

namespace {

class LeakCheck final : public testing::Environment {
  void TearDown() override { __lsan_do_leak_check(); }  // This replaces the check at exit.
};

[[maybe_unused]] const auto* const kLeakCheck = testing::AddGlobalTestEnvironment(new LeakCheck);

}  // namespace

#endif
