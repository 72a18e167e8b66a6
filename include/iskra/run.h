// The entry point of an Iskra program. The same program is the driver and every executor, and
// iskra::run gives each process its role. Call it once, from main, on the main thread.
#pragma once

#include <iskra/conf.h>
#include <iskra/context.h>
#include <iskra/globals.h>

#include <functional>
#include <type_traits>

namespace iskra {
namespace detail {

// Does the driver's part of iskra::run: makes the Context, calls `body` with it, stops it, and
// returns the exit code. It warns unless `optimised`, which says how the user's program was
// compiled.
int run_driver(int argc, char** argv, const Conf& conf, bool optimised,
               const std::function<int(Context&)>& body);

}  // namespace detail

// If this process was started as an executor, serves as one and never returns. In the driver it
// returns at once. iskra::run calls it for you.
//
// A program that makes its own Context calls it in main first, or else can run only on local[N].
// Call it once the flags are parsed, because globals must not change afterwards; see
// iskra/globals.h.
void serve_if_executor(int argc, char** argv);

// Runs an Iskra program; return its result from main. In the driver, it makes a Context with `conf`
// and the program's arguments, calls `body(context)`, and stops the Context. It returns what `body`
// returns if that is an int, and otherwise 0. If anything throws, it prints the message and returns
// 1. On SIGINT, SIGTERM, SIGHUP or SIGPIPE it cleans up before the process ends.
//
// In an executor it never calls `body` and never returns, but the code before it has run there too,
// with the driver's arguments; see is_executor(). Globals must not change after this call.
template <class Body>
int run(int argc, char** argv, const Conf& conf, Body body) {
#ifdef __OPTIMIZE__
  constexpr bool kOptimised = true;
#else
  constexpr bool kOptimised = false;
#endif
  serve_if_executor(argc, argv);
  return detail::run_driver(argc, argv, conf, kOptimised, [&](Context& context) {
    if constexpr (std::is_same_v<decltype(body(context)), int>) {
      return body(context);
    } else {
      body(context);
      return 0;
    }
  });
}

// Runs an Iskra program with only the settings that `iskra submit` or the operator gave; return its
// result from main. In the driver, it calls `body(context)` and returns the exit code: the int that
// `body` returns, 0 if it returns none, or 1 after printing an exception. In an executor it never
// calls `body` and never returns. The overload with a Conf has the details.
template <class Body>
int run(int argc, char** argv, Body body) {
  return run(argc, argv, Conf{}, std::move(body));
}

}  // namespace iskra
