// An IskraCronJob's schedule. One that is accepted must have a next time, and no time before that.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "iskra/error.h"
#include "operator/schedule/timetable.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using iskra::detail::kube::Time;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const Time now{std::chrono::seconds(1'800'000'000 + (size * 700'001))};
  try {
    const iskra::detail::kube::Timetable timetable(text, size % 2 == 0 ? "" : "America/Havana");
    const Time next = timetable.next_after(now);
    if (next <= now || timetable.last_until(next) != next) std::abort();
    if (timetable.last_until(next - std::chrono::seconds(1)) > now) std::abort();
  } catch (const iskra::ConfigError&) {
    return 0;
  }
  return 0;
}
