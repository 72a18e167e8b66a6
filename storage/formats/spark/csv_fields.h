// Cuts a row of CSV into fields as Spark does. Unlike csv/rows.h, it refuses nothing: a field whose
// quotes are broken keeps them, and goes on to the next separator. One thread uses it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "storage/formats/cells.h"
#include "storage/formats/spark/options.h"

namespace iskra::detail::spark {

class CsvFields {
 public:
  enum class Quotes : std::uint8_t {
    kWhole,
    kStray,  // A quoted field holds a quote that is not escaped.
    kOpen,   // The text ends within quotes.
  };

  explicit CsvFields(const Options& options);

  // Reads the row that starts the text, and returns where it ends: at the end of the text, or with
  // the option multiLine at the first line end outside quotes.
  std::size_t read(std::string_view text);

  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  // A field of the last row, or nothing if it is null. It may point into that row's text.
  [[nodiscard]] Cell operator[](std::size_t index) const;
  // Unless the last row's quotes are whole, its fields may not be the ones that were meant.
  [[nodiscard]] Quotes quotes() const { return quotes_; }
  // Names the options that may mend broken quotes and are not set, each after a semicolon.
  [[nodiscard]] std::string remedies() const;

 private:
  struct Field {
    std::size_t start;  // In the row's text, or in `unquoted_` if the field had quotes.
    std::size_t size;
    bool was_quoted;
  };

  [[nodiscard]] bool ends_field(std::size_t at) const;
  [[nodiscard]] std::size_t field_end(std::size_t at) const;
  [[nodiscard]] std::size_t after_spaces(std::size_t at) const;
  std::size_t read_quoted(std::size_t at);

  std::string separator_;
  char quote_;
  char escape_;
  bool is_multi_line_;
  bool trims_start_;
  bool trims_end_;
  std::string null_value_;
  std::string empty_value_;

  std::string_view text_;
  std::string unquoted_;
  std::vector<Field> fields_;
  Quotes quotes_ = Quotes::kWhole;
};

}  // namespace iskra::detail::spark
