// Tells which release of Iskra a program runs. Any thread may ask, on the driver or in a task.
#pragma once

#include <string_view>

namespace iskra {

// Returns the release of the linked library, such as "0.1.0". The view is valid for the whole run.
std::string_view version();

}  // namespace iskra
