// The parts of `iskra submit` that are the same for every master: its settings, and the command
// that runs the program.
#pragma once

#include <iskra/conf.h>

#include <string>
#include <utility>

#include "cli/options.h"

namespace iskra::detail {

// Returns the settings from the environment, with those of the command line over them. Throws
// ConfigError if one is invalid.
Conf conf_of(const Submission& job);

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
