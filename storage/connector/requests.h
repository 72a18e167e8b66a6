// The requests that the connector serves. Each takes the arguments that
// storage/connector/protocol.h lists, returns what kDone holds, and throws its failure.
#pragma once

#include <arrow/result.h>
#include <iskra/error.h>

#include "storage/connector/protocol.h"

namespace iskra::detail::connector {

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

std::string row_groups(Reader arguments, ConnectorSocket& engine);
void read_parquet(Reader arguments, ConnectorSocket& engine);
void write_parquet(Reader arguments, ConnectorSocket& engine);

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw IoError(status.message());
}

template <class T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace iskra::detail::connector
