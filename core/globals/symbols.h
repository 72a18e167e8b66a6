// Finds the writable variables of the program's own object files, in the program's symbol table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace iskra::detail {

struct AddressRange {
  std::uintptr_t start = 0;
  std::size_t size = 0;

  [[nodiscard]] bool contains(std::uintptr_t address) const { return address - start < size; }
};

struct GlobalSymbol {
  std::string mangled_name;
  AddressRange bytes;

  // The name as the source code has it, such as "config::g_limit" or "parse(int)::calls".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_function_static() const { return mangled_name.starts_with("_ZZ"); }
};

struct ProgramGlobals {
  std::vector<AddressRange> sections;  // The parts of .data and .bss that lie before the marker.
  std::vector<GlobalSymbol> symbols;
};

// Returns the program's own writable variables. It leaves out statics that a function initialises
// on first use, and shared libraries' variables that the loader has copied into the program. It
// finds nothing in a program that is stripped, or was linked without the marker of marker.h.
ProgramGlobals find_program_globals();

}  // namespace iskra::detail
