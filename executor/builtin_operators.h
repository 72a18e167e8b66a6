// The operators that every program has under the same ids, since they need not know a record's
// type.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail {

// The built-in operator of that id, or the one that the program has registered.
Operator operator_for(FunctionId id);

}  // namespace iskra::detail
