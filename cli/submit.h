// The command that runs a submitted program, which is the same for every master.
#pragma once

#include <string>
#include <utility>

#include "cli/options.h"

namespace iskra::detail {

// Takes apart the KEY=VALUE that was given to `option`. Throws ConfigError.
std::pair<std::string, std::string> split_assignment(const char* option, const std::string& text);

// Returns the file that a shell would run for `program`, searching PATH if the name has no slash.
// Throws IoError if there is none.
std::string find_program(const std::string& program);

// Returns the argv that runs the submitted program locally. A Python program is run by the
// iskra-python that lies beside this executable; for that, this also sets PYTHONHASHSEED if it is
// unset.
std::vector<std::string> command_of(const Submission& job);

}  // namespace iskra::detail
