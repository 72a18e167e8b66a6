// Converts single values between their encoding and the text that Spark has for them in CSV and
// JSON. Any thread may use these.
#pragma once

#include "storage/formats/columns.h"
#include "storage/formats/spark/options.h"
#include "storage/formats/spark/time_text.h"

namespace iskra::detail::spark {

// These four read a number as Java does, and return nothing if the text is none.
std::optional<std::int64_t> parse_long(std::string_view text);
std::optional<double> parse_double(std::string_view text);
std::optional<float> parse_float(std::string_view text);
// The result has no point. A half is rounded away from zero, and too many digits give nothing.
std::optional<Int128> parse_rounded_decimal(std::string_view text, int precision, int scale);

// A number as Java prints it, such as 100.0 or 1.0E7.
std::string java_text(double value);
std::string java_text(float value);

// Appends the integer's encoding for a column of this kind, or returns false if it does not fit.
bool write_integer(ColumnKind kind, std::int64_t value, Writer& out);

// Returns the text with U+FFFD for what is not UTF-8. The result may lie in `scratch`.
std::string_view valid_utf8(std::string_view text, std::string& scratch);

class ValueParser {
 public:
  // Throws UsageError for a bad zone or pattern.
  explicit ValueParser(const Options& options);

  // Appends the encoding of a number, a bool or a time, without its mark of being present. If the
  // text is no value of the column, it appends nothing and returns false.
  bool parse(const Column& column, std::string_view text, Writer& out) const;

  // The type that Spark infers for a field of CSV that is not null.
  [[nodiscard]] Column infer(std::string_view text) const;

 private:
  template <class Real>
  [[nodiscard]] std::optional<Real> real(std::string_view text) const;
  [[nodiscard]] std::optional<std::int64_t> timestamp(std::string_view text, bool is_local) const;

  absl::TimeZone zone_;
  std::optional<TimePattern> date_;
  std::optional<TimePattern> timestamp_;
  std::optional<TimePattern> local_timestamp_;
  TimePattern inferred_date_;
  bool prefers_date_;
  std::string nan_;
  std::string infinity_;
  std::string negative_infinity_;
};

class ValuePrinter {
 public:
  // Throws UsageError for a bad zone or pattern.
  explicit ValuePrinter(const Options& options);

  // Reads a number, a bool or a time, and appends its text. Returns false if JSON needs quotes
  // around that text.
  bool print(const Column& column, Reader& in, std::string& out) const;

 private:
  absl::TimeZone zone_;
  TimePattern date_;
  TimePattern timestamp_;
  TimePattern local_timestamp_;
};

}  // namespace iskra::detail::spark
