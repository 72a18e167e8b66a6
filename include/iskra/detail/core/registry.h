// The table of functions that a plan can name. Every process of a program builds the same table at
// start-up, so a plan names a function by its index and no address crosses the network. The table
// takes no lock: it is filled before any job runs, and after that any thread may read it.
#pragma once

#include <cstdint>
#include <string_view>
#include <typeinfo>

namespace iskra::detail {

// Indexes below kFirstProgramFunction are the engine's own operators, the same in every program.
enum class FunctionId : std::uint32_t {
  kNone,
  kConcatenate,
  kOpen,
  kTextFile,
  kReadCheckpoint,
  kWriteCheckpoint,
  kLostCheckpoint,
  kFirstProgramFunction = 64,
};

using AnyFunction = void (*)();

// Appends a function to the table, and returns its id. `name` must last as long as the process.
FunctionId register_function(AnyFunction function, const std::type_info& signature,
                             const char* name);

// Throws if the table has no function of that id and signature.
AnyFunction find_function(FunctionId id, const std::type_info& signature);

// A hash of the table and of the program's build. Zero if the table is empty.
std::uint64_t function_table_id();

// Leaves the program's build out of function_table_id. The Python module calls this: it registers a
// fixed list of functions, so any build with the same list can serve as its executor.
void ignore_program_build();

// Naming Registered<&f>::kId anywhere in a program enters `f` in the table before main runs.
template <auto Function>
struct Registered {
  static inline const FunctionId kId = register_function(
      reinterpret_cast<AnyFunction>(Function), typeid(Function), typeid(Registered).name());
};

template <class Pointer>
Pointer function_at(FunctionId id) {
  return reinterpret_cast<Pointer>(find_function(id, typeid(Pointer)));
}

}  // namespace iskra::detail
