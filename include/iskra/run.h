// The entry point of an Iskra program. The same program is the driver and every executor.
#pragma once

#include <iskra/conf.h>
#include <iskra/context.h>
#include <iskra/globals.h>

#include <functional>
#include <type_traits>

namespace iskra {
namespace detail {

int run_driver(int argc, char** argv, const Conf& conf, bool optimised,
               const std::function<int(Context&)>& body);

}  // namespace detail

// If this process was started as an executor, serves as one and never returns. A program that
// makes its own Context calls this in main, to run on other masters than local[N]. It does so once
// it has parsed its flags, because globals must not change afterwards: see globals.h.
void serve_if_executor(int argc, char** argv);

// In the driver, calls `body(context)` and returns the exit code: what `body` returns if that is
// an int, or else 0; and 1, after a message, if it throws. Ctrl-C and SIGTERM clean up first.
// In an executor it never calls `body`, but the code before it has run there too, with the driver's
// arguments: see is_executor().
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

template <class Body>
int run(int argc, char** argv, Body body) {
  return run(argc, argv, Conf{}, std::move(body));
}

}  // namespace iskra
