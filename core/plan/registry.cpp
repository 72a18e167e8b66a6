// The table of functions that a plan can name, and the hash by which processes compare their
// tables.
#include <elf.h>
#include <iskra/detail/core/registry.h>
#include <iskra/detail/record/key.h>
#include <iskra/error.h>
#include <link.h>

#include <atomic>
#include <string>
#include <vector>

#include "core/base/ids.h"

namespace iskra::detail {
namespace {

struct Entry {
  AnyFunction function;
  const std::type_info* signature;
  const char* name;
};

// Filled before main, and never destroyed, because a task may outlive main.
std::vector<Entry>& table() {
  static auto* const entries = new std::vector<Entry>;
  return *entries;
}

// Returns the program's ELF notes, which hold the build id: the linker's hash of all its code. The
// functions' names alone would not show that the body of a lambda has changed.
std::string program_notes() {
  std::string notes;
  const auto read_first = [](dl_phdr_info* program, std::size_t /*size*/, void* out) {
    for (int i = 0; i < program->dlpi_phnum; ++i) {
      const auto& segment = program->dlpi_phdr[i];
      if (segment.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* start = reinterpret_cast<const char*>(program->dlpi_addr + segment.p_vaddr);
      static_cast<std::string*>(out)->append(start, segment.p_memsz);
    }
    return 1;
  };
  dl_iterate_phdr(read_first, &notes);
  return notes;
}

std::atomic<bool> is_interpreter{false};

}  // namespace

void ignore_program_build() { is_interpreter = true; }

FunctionId register_function(AnyFunction function, const std::type_info& signature,
                             const char* name) {
  table().push_back({function, &signature, name});
  return FunctionId{raw(FunctionId::kFirstProgramFunction) +
                    static_cast<std::uint32_t>(table().size() - 1)};
}

AnyFunction find_function(FunctionId id, const std::type_info& signature) {
  const std::uint32_t index = raw(id) - raw(FunctionId::kFirstProgramFunction);
  if (index >= table().size() || *table()[index].signature != signature) {
    throw Error("this program has no function " + std::to_string(raw(id)) +
                "; RDDs cannot be built before main starts");
  }
  return table()[index].function;
}

std::uint64_t function_table_id() {
  if (table().empty()) return 0;
  std::string identity = is_interpreter ? "" : program_notes();
  for (const Entry& entry : table()) identity.append(entry.name).push_back('\0');
  return hash_bytes(identity) | 1;
}

}  // namespace iskra::detail
