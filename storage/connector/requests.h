// The requests that the connector serves, each on a thread of its own. A function takes the
// arguments that protocol.h lists, returns what kDone holds, and throws its failure.
#pragma once

#include <arrow/result.h>
#include <iskra/error.h>

#include "storage/connector/protocol.h"

namespace iskra::detail::connector {

// The requests to object stores, in objects.cpp.
std::string find(Reader arguments);
std::string version(Reader arguments);
std::string list(Reader arguments);
[[noreturn]] void read(Reader arguments, ConnectorSocket& engine);  // Until the engine closes.
void create(Reader arguments, ConnectorSocket& engine);
void copy(Reader arguments);
void remove(Reader arguments);
void remove_if_empty(Reader arguments);
std::string create_pending_upload(Reader arguments, ConnectorSocket& engine);
void complete_upload(Reader arguments);
void abort_upload(Reader arguments);
std::string pending_uploads(Reader arguments);

// The requests for Parquet, in parquet/reader.cpp and parquet/writer.cpp.
std::string summarize_parquet(Reader arguments, ConnectorSocket& engine);
std::string describe_parquet(Reader arguments, ConnectorSocket& engine);
void read_parquet(Reader arguments, ConnectorSocket& engine);
void write_parquet(Reader arguments, ConnectorSocket& engine);

// check() and checked() turn a failure of Arrow's into an IoError.
inline void check(const arrow::Status& status) {
  if (!status.ok()) throw IoError(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace iskra::detail::connector
