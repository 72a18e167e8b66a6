// What `iskra submit` does for every master.
#pragma once

#include <iskra/conf.h>

#include <string>
#include <utility>

#include "cli/options.h"

namespace iskra::detail {

// The environment's settings, then the command line's. Throws ConfigError if one is bad.
Conf conf_of(const Submission& job);

// Takes apart the KEY=VALUE that was given to `option`. Throws ConfigError.
std::pair<std::string, std::string> split_assignment(const char* option, const std::string& text);

// The file that a shell would run for this word. Throws IoError if there is none.
std::string find_program(const std::string& program);

// What runs it on this machine: for Python, the iskra-python beside this program.
std::vector<std::string> command_of(const Submission& job);

}  // namespace iskra::detail
