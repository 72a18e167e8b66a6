// Whether this process of a C++ program is the driver or an executor. That is settled before the
// program's static initialisers run; driver/cluster/program_start.h says how. role.cpp also defines
// iskra::is_executor().
#pragma once

namespace iskra::detail {

// Serves the driver that started this executor, and exits.
[[noreturn]] void serve_as_executor();

}  // namespace iskra::detail
