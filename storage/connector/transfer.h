// The state of the request that a thread of the connector serves, as far as HTTP clients need it.
//
// Arrow's, Amazon's, Microsoft's and Google's libraries make several clients each, for the store
// and for its credentials, and give no way to configure most of them. All use libcurl. So
// transfer.cpp stands between them and the two libcurl calls that start an HTTP request, and gives
// each such request the certificate authorities and the time limits of its thread's Transfer.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "storage/connector/protocol.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail::connector {

// The work for one request of the engine, which may take many HTTP requests. Each thread has its
// own Transfer, and a thread that helps another starts with a copy of that one's.
struct Transfer {
  static Transfer& current();

  // Whether the engine has closed its end, and so no longer wants the work.
  [[nodiscard]] bool is_abandoned() const;
  // Tells the engine, at most once a second, that the work goes on.
  void note_progress();

  // The descriptor of the request's socket. With -1, the transfer never counts as abandoned.
  int socket = -1;
  // Where note_progress() sends kAlive. It is set only while the engine waits for an answer, since
  // at other times the engine would not read those messages.
  ConnectorSocket* listener = nullptr;
  std::string authorities;  // The file of certificate authorities, or empty for libcurl's own.
  RequestLimits limits = RequestLimits::ordinary();
  bool refuses_http = false;  // While it is set, every HTTP request fails before it is sent.
  // When note_progress() last sent kAlive, or else when the transfer began.
  std::chrono::steady_clock::time_point noted = std::chrono::steady_clock::now();
};

// Calls `attempt`, and again after each transient StoreError, within the limits of this thread's
// Transfer. Throws ConnectorSocket::EndOfStream if the engine abandons the request during a pause.
void retrying(const std::function<void()>& attempt);

// The error for a failure below HTTP, such as in TCP or TLS. `text` is a library's message, which
// quotes libcurl's and so tells an untrusted certificate from an unreachable server.
StoreError transport_failure(const std::string& text);

}  // namespace iskra::detail::connector
