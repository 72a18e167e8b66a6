// What a thread of the connector is doing for the engine, as far as the HTTP clients need to know.
//
// Arrow's, Amazon's, Microsoft's and Google's libraries make several clients each, for the store
// and for its credentials, and give no way to configure most of them. All use libcurl. So
// transfer.cpp stands between them and the two calls that start a transfer, and gives each transfer
// the authorities and the limits of its thread's transfer.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "storage/connector/protocol.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail::connector {

// Only its own thread uses it.
struct Transfer {
  static Transfer& current();

  // Whether the engine has closed its end, and so no longer wants the work.
  [[nodiscard]] bool is_abandoned() const;
  // Tells the engine, at most once a second, that the work goes on.
  void note_progress();

  int socket = -1;  // The request's. Without one, the transfer is never abandoned.
  // Set only while the engine waits for an answer, since else it would not read what is sent.
  ConnectorSocket* listener = nullptr;
  std::string authorities;
  RequestLimits limits = RequestLimits::ordinary();
  bool refuses_http = false;
  std::chrono::steady_clock::time_point noted = std::chrono::steady_clock::now();
};

// Tries a request within the transfer's limits. Throws ConnectorSocket::EndOfStream if it is
// abandoned.
void retrying(const std::function<void()>& attempt);

// For a failure below HTTP, from the text that a client has made of libcurl's.
StoreError transport_failure(const std::string& text);

}  // namespace iskra::detail::connector
