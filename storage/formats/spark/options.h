// The options of Spark's DataFrameReader and DataFrameWriter, as the readers and writers in this
// folder get them. It is a plain value.
//
// The formats here follow Spark's rules, where those of the C++ API are stricter: a value that does
// not fit becomes a null, and times have a zone and a pattern. They serve Python's DataFrames, in
// whose rows every column may be null, apart from the keys of a map.
#pragma once

#include <iskra/record.h>

#include <map>
#include <string>

namespace iskra::detail::spark {

// The caller has checked the values, and has put the names and the words "true" and "false" in
// lower case. Each class reads its own options, and knows their defaults.
struct Options {
  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  [[nodiscard]] std::string text(const std::string& name, const char* usual = "") const {
    const auto found = values.find(name);
    return found == values.end() ? usual : found->second;
  }
  [[nodiscard]] bool flag(const std::string& name, bool usual = false) const {
    return text(name, usual ? "true" : "false") == "true";
  }
  // An option of one character. It is zero if the option is empty.
  [[nodiscard]] char mark(const std::string& name, const char* usual) const {
    return text(name, usual)[0];
  }

  std::map<std::string, std::string> values;
};
ISKRA_RECORD(Options, values)

}  // namespace iskra::detail::spark
