// Runs work that must wait until it is known whether the whole program has succeeded.
#pragma once

#include <functional>

namespace iskra::detail {

// Calls `work` when this process calls exit, with whether its code is 0. It may use a store, and
// must not throw. A forked child does not call it.
void at_exit(std::function<void(bool is_success)> work);

}  // namespace iskra::detail
