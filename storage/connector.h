// The engine's side of iskra-connector, the process that holds Apache Arrow. The first request
// starts it, and so does the first after its death. Any thread may make requests.
#pragma once

#include <iskra/error.h>

#include <chrono>
#include <memory>

#include "storage/conversation.h"

namespace iskra::detail {

class ConnectorProcess;

class ConnectorLost : public IoError {
 public:
  using IoError::IoError;
};

// One thread uses it. Destroying it before its end abandons the work.
class ConnectorRequest {
 public:
  // Every failure is an IoError that starts with `what`, such as "cannot read s3://a/b".
  template <class... Arguments>
  ConnectorRequest(std::string what, Say request, const Arguments&... arguments)
      : ConnectorRequest(std::move(what)) {
    send(request, encoded(std::tie(kConnectorVersion, arguments...)));
  }
  ConnectorRequest(const ConnectorRequest&) = delete;
  ConnectorRequest& operator=(const ConnectorRequest&) = delete;

  void send(Say say, std::string_view bytes = {});
  Conversation::Message receive();

  // For so long from now, a wait goes on even if this thread's task is cancelled.
  void defer_cancellation(std::chrono::seconds grace) {
    cancellable_from_ = std::chrono::steady_clock::now() + grace;
  }

 private:
  explicit ConnectorRequest(std::string what);

  std::string what_;
  std::shared_ptr<ConnectorProcess> process_;
  std::chrono::steady_clock::time_point cancellable_from_;
  std::optional<Conversation> conversation_;
};

// For work that may be done twice. The connector's death fails a task, which is retried; outside a
// task, this does the work again.
void surviving_connector(const std::function<void()>& work);

// Before this process is replaced by another program.
void stop_connector();

}  // namespace iskra::detail
