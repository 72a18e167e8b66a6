// Reads the ELF symbol table of the running program, to find the variables that lie before the
// marker.
#include "core/globals/symbols.h"

#include <dlfcn.h>
#include <elf.h>
#include <iskra/error.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <memory>
#include <set>
#include <span>

#include "core/globals/marker.h"
#include "core/os/file.h"

namespace iskra::detail {
namespace {

// The tables of an ELF file. Asking for one throws IoError if it does not lie within the file. The
// file is mapped, because its symbols' names take megabytes, and few of them are looked at.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : path_(path), bytes_(map(File::open(path))) {
    const Elf64_Ehdr& header = table_at<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
    sections_ = table_at<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  }

  [[nodiscard]] std::span<const Elf64_Shdr> sections() const { return sections_; }

  [[nodiscard]] const Elf64_Shdr& section(std::size_t index) const {
    if (index >= sections_.size()) throw IoError(path_ + " lacks a section");
    return sections_[index];
  }

  template <class Entry>
  [[nodiscard]] std::span<const Entry> entries(const Elf64_Shdr& table) const {
    return table_at<Entry>(table.sh_offset, table.sh_size);
  }

 private:
  struct Unmap {
    std::uint64_t size;
    void operator()(char* bytes) const { munmap(bytes, size); }
  };
  using Mapping = std::unique_ptr<char, Unmap>;

  static Mapping map(const File& file) {
    const std::uint64_t size = file.size();
    void* const bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (bytes == MAP_FAILED) throw_errno("cannot map " + file.path());
    return {static_cast<char*>(bytes), Unmap{size}};
  }

  template <class Entry>
  [[nodiscard]] std::span<const Entry> table_at(std::uint64_t offset, std::uint64_t size) const {
    const std::uint64_t file_size = bytes_.get_deleter().size;
    if (size > file_size || offset > file_size - size) throw IoError(path_ + " is cut short");
    if (offset % alignof(Entry) != 0) throw IoError(path_ + " has a table that is not aligned");
    return {reinterpret_cast<const Entry*>(bytes_.get() + offset), size / sizeof(Entry)};
  }

  std::string path_;
  Mapping bytes_;
  std::span<const Elf64_Shdr> sections_;
};

struct Variable {
  std::string name;
  std::uint64_t place;  // Its address before the program is loaded.
  std::uint64_t size;
  std::size_t section;
};

std::vector<Variable> writable_variables(const ElfFile& file) {
  const auto table = std::ranges::find(file.sections(), SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == file.sections().end()) return {};
  const std::span<const char> names = file.entries<char>(file.section(table->sh_link));
  if (names.empty() || names.back() != '\0') return {};
  std::vector<Variable> variables;
  for (const Elf64_Sym& symbol : file.entries<Elf64_Sym>(*table)) {
    const bool is_variable = ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
                             symbol.st_shndx < file.sections().size() &&
                             symbol.st_name < names.size();
    if (!is_variable || (file.section(symbol.st_shndx).sh_flags & SHF_WRITE) == 0) continue;
    // Compilers add endings such as ".lto_priv.0" and ".2", to tell equal names apart.
    const std::string_view name = &names[symbol.st_name];
    variables.push_back({std::string(name.substr(0, name.find('.'))), symbol.st_value,
                         symbol.st_size, symbol.st_shndx});
  }
  return variables;
}

// The places to which the loader copies a shared library's variable, such as std::cout or optind. A
// copy relocation is recognised as the only kind whose symbol is defined at the place that it
// fills.
std::set<std::uint64_t> places_of_copies(const ElfFile& file) {
  std::set<std::uint64_t> places;
  for (const Elf64_Shdr& table : file.sections()) {
    if (table.sh_type != SHT_RELA || (table.sh_flags & SHF_ALLOC) == 0) continue;
    const auto symbols = file.entries<Elf64_Sym>(file.section(table.sh_link));
    for (const Elf64_Rela& relocation : file.entries<Elf64_Rela>(table)) {
      const std::size_t index = ELF64_R_SYM(relocation.r_info);
      if (index < symbols.size() && symbols[index].st_value == relocation.r_offset)
        places.insert(relocation.r_offset);
    }
  }
  return places;
}

// A sanitizer's static library is linked before the program's objects, and changes all the time.
bool is_of_sanitizer(const Variable& variable) {
  constexpr std::array<std::string_view, 6> kNamespaces{
      "_ZN11__sanitizer", "_ZN6__asan", "_ZN6__lsan", "_ZN6__msan", "_ZN6__tsan", "_ZN7__ubsan"};
  return std::ranges::any_of(kNamespaces,
                             [&](auto name) { return variable.name.starts_with(name); });
}

// Returns nothing if this is not the file that the marker was loaded from.
ProgramGlobals globals_in(const ElfFile& file) {
  const std::vector<Variable> variables = writable_variables(file);
  const auto data_mark = std::ranges::find(variables, "iskra_data_mark", &Variable::name);
  const auto bss_mark = std::ranges::find(variables, "iskra_observer", &Variable::name);
  if (data_mark == variables.end() || bss_mark == variables.end()) return {};
  const std::uintptr_t base = reinterpret_cast<std::uintptr_t>(&iskra_data_mark) - data_mark->place;
  if (base + bss_mark->place != reinterpret_cast<std::uintptr_t>(&iskra_observer)) return {};

  // In a mangled name, _ZGV in place of _Z means the guard of that variable's initialisation.
  std::set<std::string> guarded_statics;
  for (const Variable& variable : variables) {
    if (variable.name.starts_with("_ZGVZ")) guarded_statics.insert("_Z" + variable.name.substr(4));
  }
  const std::set<std::uint64_t> copies = places_of_copies(file);

  ProgramGlobals globals;
  for (const Variable& mark : {*data_mark, *bss_mark}) {
    std::uint64_t first = file.section(mark.section).sh_addr;
    for (const Variable& variable : variables) {
      if (variable.section == mark.section && variable.place < mark.place &&
          is_of_sanitizer(variable))
        first = std::max(first, variable.place + variable.size);
    }
    const AddressRange section{base + first, mark.place - std::min(first, mark.place)};
    globals.sections.push_back(section);
    for (const Variable& variable : variables) {
      const AddressRange bytes{base + variable.place, variable.size};
      if (!section.contains(bytes.start) || !section.contains(bytes.start + bytes.size - 1) ||
          variable.name.empty() || variable.name.starts_with("_ZG") ||
          guarded_statics.contains(variable.name) || copies.contains(variable.place)) {
        continue;
      }
      globals.symbols.push_back({variable.name, bytes});
    }
  }
  return globals;
}

}  // namespace

std::string GlobalSymbol::name() const {
  // A plain name such as "i" would be taken for the code of a type.
  if (!mangled_name.starts_with("_Z")) return mangled_name;
  std::string text = boost::core::demangle(mangled_name.c_str());
  for (const std::string_view noise : {"[abi:cxx11]", "(anonymous namespace)::"}) {
    for (std::size_t at = 0; (at = text.find(noise)) != std::string::npos;)
      text.erase(at, noise.size());
  }
  return text;
}

ProgramGlobals find_program_globals() {
  if (&iskra_data_mark == nullptr) return {};
  // The first path is right even if the file has been replaced since. The second is for a marker in
  // a shared library, and for a program that was started through the loader.
  std::vector<std::string> paths{"/proc/self/exe"};
  if (Dl_info module{}; dladdr(&iskra_data_mark, &module) != 0)
    paths.emplace_back(module.dli_fname);
  for (const std::string& path : paths) {
    try {
      if (ProgramGlobals globals = globals_in(ElfFile(path)); !globals.sections.empty())
        return globals;
    } catch (const IoError&) {
      // A program that may be run but not read is like a stripped one.
    }
  }
  return {};
}

}  // namespace iskra::detail
