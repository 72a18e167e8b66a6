// The kinds of a job's program, beyond a name or a path in its image.
#pragma once

#include <cstddef>
#include <string>

namespace iskra::detail::kube {

// Runs a Python program, or serves as its executor.
inline constexpr const char* kPythonProgram = "iskra-python";
inline constexpr const char* kPythonImageSuffix = "-python";

// It holds the job's script in the driver's pod. Linux ends a variable at 128 KiB.
inline constexpr const char* kScriptVariable = "ISKRA_SCRIPT";
inline constexpr std::size_t kMostScriptBytes = 120'000;

// Whether a program is fetched from a store.
inline bool is_url(const std::string& program) { return program.find("://") != std::string::npos; }

}  // namespace iskra::detail::kube
