// Finds the files that a Linux program needs in order to run, so that `iskra submit` can upload
// them. Any thread may call these functions.
#pragma once

#include <string>

#include "launcher/manifest.h"

namespace iskra::detail {

struct Executable {
  std::string machine;  // The processor's architecture, such as amd64.
  std::string loader;   // The path of the dynamic loader, or empty for a static program.
};

// Reads the headers of an ELF executable, without running it. Throws an Error if the file is not a
// 64-bit ELF executable.
Executable read_executable(const std::string& path);

// The kind of processor that this process runs on, as a manifest names it.
std::string own_machine();

// Lists and hashes the program at `path`, its dynamic loader, and the libraries that the loader
// finds for it on this machine. If the program cannot be uploaded, it throws a UsageError that says
// why.
Manifest describe_program(const std::string& path);

// Completes a bundle without a program, from the `name` and the `path` of each of its files. Throws
// a UsageError that says why if one cannot be uploaded.
Manifest describe_files(std::vector<BundleFile> files);

}  // namespace iskra::detail
