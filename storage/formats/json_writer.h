// Turns encoded records into JSON objects. One thread uses a writer.
#pragma once

#include <functional>

#include "storage/formats/columns.h"

namespace iskra::detail {

class JsonWriter {
 public:
  // Does what print_value of text_values.h does.
  using PrintValue = std::function<bool(const Column& column, Reader& in, Writer& out)>;

  // Unless it `writes_nulls`, a field that is null is left out, as in Spark's output.
  JsonWriter(PrintValue print, bool writes_nulls)
      : print_(std::move(print)), writes_nulls_(writes_nulls) {}

  // Reads one record, and appends its text. Throws UsageError for a string that is not UTF-8.
  void write_row(const Column& row, Reader& in, Writer& out);

 private:
  void write_value(const Column& column, Reader& in, Writer& out, bool as_key = false);
  void write_elements(const Column& column, Reader& in, Writer& out);

  PrintValue print_;
  bool writes_nulls_;
  Writer value_;
};

}  // namespace iskra::detail
