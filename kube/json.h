// Reads JSON in which any field may be absent, as in Kubernetes' objects.
#pragma once

#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace iskra::detail::kube {

using Json = nlohmann::json;
using JsonPath = std::initializer_list<const char*>;

// Returns the value at `path`, as in field(pod, {"metadata", "name"}). If a field on the way is
// missing, it returns null, which iterates as an empty list.
inline const Json& field(const Json& root, JsonPath path) {
  static const Json null;
  const Json* at = &root;
  for (const char* name : path) {
    const auto found = at->find(name);
    if (found == at->end()) return null;
    at = &*found;
  }
  return *at;
}

// Returns the string at `path`, or an empty string if it is missing or of another type.
inline std::string text_at(const Json& root, JsonPath path) {
  const Json& value = field(root, path);
  return value.is_string() ? value.get<std::string>() : std::string();
}

// Returns the integer at `path`, or zero if it is missing or of another type.
template <class Integer = int>
Integer integer_at(const Json& root, JsonPath path) {
  const Json& value = field(root, path);
  return value.is_number_integer() ? value.get<Integer>() : 0;
}

// Returns the first element of `list` whose field `key` equals `value`, or null.
inline const Json& element(const Json& list, const char* key, const std::string& value) {
  static const Json null;
  for (const Json& entry : list) {
    if (text_at(entry, {key}) == value) return entry;
  }
  return null;
}

// Returns the integer at `name` as a Value, or nothing if it is missing or of another type.
template <class Value>
std::optional<Value> optional_at(const Json& object, const char* name) {
  if (!field(object, {name}).is_number_integer()) return std::nullopt;
  return Value(integer_at(object, {name}));
}

// Parsing and printing are not inline, because they add seconds to the compilation of each file
// that instantiates them.

// Returns the fields of an object of strings, such as an object's labels.
std::map<std::string, std::string> texts_in(const Json& object);

// Parses `text`. Throws Json::exception if it is not JSON.
Json parse_json(std::string_view text);

// Parses `text`. If it is not JSON, the result is a discarded value, in which field() finds
// nothing.
Json parse_or_discard(std::string_view text);

// Prints `value` on one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

}  // namespace iskra::detail::kube
