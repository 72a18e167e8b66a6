// How Spark settles on one type for a column whose values have shown several. In an inferred
// Column, kNothing stands for a column that has shown only nulls, and a struct's children are in
// order of name. Any thread may call this.
#pragma once

#include "storage/formats/columns.h"

namespace iskra::detail::spark {

// Makes `known` the narrowest type that holds its own values and those of `seen`. That is a string
// if nothing else does. It keeps its name.
void widen(Column& known, const Column& seen);

// The child of an inferred struct that has this name. It is added if there is none.
Column& child_named(Column& parent, std::string_view name);

}  // namespace iskra::detail::spark
