// Reads the file of `--properties-file`, such as Spark's spark-defaults.conf.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace iskra::detail {

using Property = std::pair<std::string, std::string>;

// Returns the keys and values of a file in the syntax of java.util.Properties, in the file's order.
// As in Spark, the file is UTF-8, and white space around a value is dropped. The file is read once,
// so it may be a pipe. Throws IoError, or a ConfigError that names the line.
std::vector<Property> read_properties(const std::string& path);

}  // namespace iskra::detail
