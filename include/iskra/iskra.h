// Includes all of Iskra's API, which is in the namespace iskra. Start with iskra::run in run.h,
// Context in context.h and Rdd in rdd.h. Each header says which threads may use what it declares,
// and docs/api.md is the reference in one page. Nothing in iskra::detail is for programs to name.
#pragma once

// After an #error, a compiler that is too old would go on and print pages of other errors. A
// missing file stops it at once, so the message is the name of such a file.
#if defined(__clang__) ? __clang_major__ < 19 : __GNUC__ < 12
#include "This compiler is too old. Iskra needs g++ 12 or later, or clang 19 or later"
#elif __cplusplus < 202002L
#include "Iskra needs C++20. Compile with -std=c++20, or link the CMake target Iskra::iskra"
#endif

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/codec.h>
#include <iskra/column_types.h>
#include <iskra/condition.h>
#include <iskra/conf.h>
#include <iskra/context.h>
#include <iskra/custom_rdd.h>
#include <iskra/descending.h>
#include <iskra/error.h>
#include <iskra/formats.h>
#include <iskra/function.h>
#include <iskra/future.h>
#include <iskra/generator.h>
#include <iskra/input_format.h>
#include <iskra/map.h>
#include <iskra/partitioner.h>
#include <iskra/rdd.h>
#include <iskra/record.h>
#include <iskra/records.h>
#include <iskra/run.h>
#include <iskra/task_context.h>
#include <iskra/text.h>
#include <iskra/version.h>
