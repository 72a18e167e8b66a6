// Reads a program's ELF headers, and asks its dynamic loader for its libraries.
#include "launcher/executable.h"

#include <elf.h>
#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <filesystem>

#include "core/os/process.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

template <class T>
std::span<char> bytes_of(T& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

std::string machine_name(int machine) {
  if (machine == EM_X86_64) return "amd64";
  return machine == EM_AARCH64 ? "arm64" : fmt::format("ELF machine {}", machine);
}

// Lists the program's libraries by running `LOADER --list PROGRAM`, as ldd does. A library that the
// loader searched for has a line of the form "\tNAME => PATH (0xADDRESS)".
std::vector<BundleFile> libraries_of(const std::string& program, const std::string& loader) {
  if (access(loader.c_str(), X_OK) != 0) {
    throw UsageError(fmt::format("its loader, {}, is not on this machine", loader));
  }
  const Captured listing = capture({loader,
                                    {loader, "--list", program},
                                    {{"LD_PRELOAD", ""}},
                                    {{STDERR_FILENO, STDOUT_FILENO}}});
  if (listing.code != 0) {
    const std::string& said = listing.output;
    throw UsageError("it does not load here either: " + said.substr(0, said.find('\n')));
  }
  constexpr std::string_view kArrow = " => ";
  std::vector<BundleFile> libraries;
  for (std::string_view line : split(listing.output, '\n')) {
    if (!line.starts_with('\t')) continue;
    line = line.substr(1, line.rfind(" (0x") - 1);
    const std::string name(line.substr(0, line.find(kArrow)));
    if (name == loader) continue;
    if (name.find('/') != std::string::npos) {
      throw UsageError(fmt::format(
          "it asks for the library {} by its path; give that a soname, or link it with -l", name));
    }
    // A line without an arrow is either the vDSO, which has no file and is skipped, or a library
    // that was found in the working directory.
    if (name.size() < line.size()) {
      libraries.push_back({name, std::string(line.substr(name.size() + kArrow.size()))});
    } else if (fs::exists(name)) {
      libraries.push_back({name, name});
    }
  }
  return libraries;
}

void measure(std::vector<BundleFile>& files) {
  std::uint64_t total = 0;
  for (BundleFile& each : files) {
    each.path = fs::absolute(each.path);
    const File file = File::open(each.path);
    each.size = file.size();
    total += each.size;
    if (total > kMostBundleBytes) {
      throw UsageError(fmt::format("at most {} GiB can be sent in all", kMostBundleBytes >> 30));
    }
    each.pieces = hash_pieces(file);
  }
}

}  // namespace

Executable read_executable(const std::string& path) {
  const File file = File::open(path);
  Elf64_Ehdr header{};
  file.read_at(0, bytes_of(header));
  if (std::memcmp(header.e_ident, "#!", 2) == 0) {
    throw UsageError("it is a script; put it in the image or on a volume, and write local:PATH");
  }
  const bool usable = std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                      header.e_ident[EI_CLASS] == ELFCLASS64 &&
                      (header.e_type == ET_EXEC || header.e_type == ET_DYN);
  if (!usable) throw UsageError("it is not a 64-bit Linux executable");
  Executable executable{.machine = machine_name(header.e_machine)};
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    file.read_exactly(header.e_phoff + i * header.e_phentsize, bytes_of(segment));
    if (segment.p_offset + segment.p_filesz > file.size()) throw IoError("it is cut short");
    if (segment.p_type != PT_INTERP) continue;
    executable.loader.resize(std::min<std::size_t>(segment.p_filesz, PATH_MAX));
    file.read_exactly(segment.p_offset, executable.loader);
    executable.loader.resize(std::strlen(executable.loader.c_str()));
  }
  return executable;
}

std::string own_machine() { return read_executable("/proc/self/exe").machine; }

Manifest describe_program(const std::string& path) try {
  const Executable executable = read_executable(path);
  Manifest manifest{.machine = executable.machine};
  // $ORIGIN in the program's search path is the folder of the file itself, not of a link to it.
  const std::string real = fs::canonical(path);
  manifest.files.push_back({fs::path(path).filename(), real});
  if (!executable.loader.empty()) {
    if (executable.machine != own_machine()) {
      throw UsageError(
          fmt::format("it is built for {}, so this {} machine cannot find its libraries",
                      executable.machine, own_machine()));
    }
    for (BundleFile& library : libraries_of(real, executable.loader)) {
      manifest.files.push_back(std::move(library));
    }
    manifest.loader = fs::path(executable.loader).filename();
    manifest.files.push_back({manifest.loader, executable.loader});
  }
  measure(manifest.files);
  return manifest;
} catch (const std::runtime_error& error) {
  throw UsageError(fmt::format("cannot send {}: {}", path, error.what()));
}

Manifest describe_files(std::vector<BundleFile> files) {
  for (const BundleFile& file : files) {
    if (std::error_code ignored; fs::is_regular_file(file.path, ignored)) continue;
    throw UsageError(fmt::format(
        "there is no file {0} to send; if it is in the image or on a volume, write local:{0}",
        file.path));
  }
  measure(files);
  return {.files = std::move(files)};
}

}  // namespace iskra::detail
