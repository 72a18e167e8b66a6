// Names for the two kinds of program that are not a plain executable in the job's image: a Python
// program, and a program at a URL.
#pragma once

#include <cstddef>
#include <string>

namespace iskra::detail::kube {

// The command that runs a Python program's driver, and also serves as its executor.
inline constexpr const char* kPythonProgram = "iskra-python";
// What is appended to the default image's tag for a Python job.
inline constexpr const char* kPythonImageSuffix = "-python";

// The environment variable that holds the job's script in the driver's pod. A script's size is
// limited because Linux allows one variable at most 128 KiB.
inline constexpr const char* kScriptVariable = "ISKRA_SCRIPT";
inline constexpr std::size_t kMostScriptBytes = 120'000;

// Whether `program` is a URL, from which the launcher downloads it.
inline bool is_url(const std::string& program) { return program.find("://") != std::string::npos; }

}  // namespace iskra::detail::kube
