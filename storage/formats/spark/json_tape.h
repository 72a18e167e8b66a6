// Parses the JSON that Spark reads, which may have strings in single quotes, NaN and Infinity, and
// by option comments and names without quotes. Each value keeps its text, since Spark gives that to
// a string column, and a decimal needs its digits. One thread uses a tape.
#pragma once

#include <vector>

#include "storage/formats/spark/options.h"

namespace iskra::detail::spark {

// The values of one document, in the order in which they start. An array is followed by its
// elements, and an object by a string and a value for each member.
class JsonTape {
 public:
  enum class Kind : std::uint8_t { kNull, kBool, kInteger, kReal, kString, kArray, kObject };
  struct Value {
    // The value after this one and all that it holds.
    [[nodiscard]] const Value* next() const { return this + length; }

    Kind kind;
    bool has_escapes;
    std::uint32_t length;
    std::string_view text;  // A string's is without its quotes, and with its escapes.
  };

  explicit JsonTape(const Options& options);

  // Returns the first value of the text, which must outlive it, and ignores what follows that
  // value. Returns null if the text is malformed, or nested deeper than 500 levels.
  const Value* parse(std::string_view text);

  // Returns a value's text, and for a string its content. It is valid until the next call.
  std::string_view content(const Value& value);

 private:
  void skip_space();
  bool take(char c);
  bool take_value(int depth);
  bool take_contents(bool is_object, int depth);
  bool take_name();
  bool take_string();
  bool take_word();

  bool allows_single_quotes_;
  bool allows_comments_;
  bool allows_unquoted_names_;
  std::string_view rest_;
  std::vector<Value> values_;
  std::string unescaped_;
};

}  // namespace iskra::detail::spark
