// The engine's side of iskra-connector, the process that holds Apache Arrow. The first request
// starts it, and so does the first after its death. Any thread may make requests.
#pragma once

#include <iskra/error.h>

#include <chrono>
#include <memory>

#include "storage/connector/protocol.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

class ConnectorProcess;

class ConnectorLost : public IoError {
 public:
  using IoError::IoError;
};

// One thread at a time uses it. Destroying it before its end abandons the work.
//
// The connector gives up on a store within the request's limits. So one that stays silent for
// longer is itself stuck: it is killed, and its requests fail with ConnectorLost.
class ConnectorRequest {
 public:
  struct Purpose {
    std::string action;    // Such as "read s3://a/b". Every failure starts with "cannot" and this.
    std::string scheme{};  // Of the store that it goes to, if any.
    RequestLimits limits = RequestLimits::ordinary();
  };

  template <class... Arguments>
  ConnectorRequest(Purpose purpose, ConnectorMessage request, const Arguments&... arguments)
      : ConnectorRequest(std::move(purpose)) {
    send(request, encoded(std::tie(kConnectorVersion, arguments...)));
  }
  ConnectorRequest(const ConnectorRequest&) = delete;
  ConnectorRequest& operator=(const ConnectorRequest&) = delete;

  void send(ConnectorMessage kind, std::string_view bytes = {});
  ConnectorSocket::Message receive();

  void defer_cancellation(std::chrono::seconds grace) { wait_.defer_cancellation(grace); }

 private:
  explicit ConnectorRequest(Purpose purpose);
  void while_waiting();

  Purpose purpose_;
  StoreWait wait_;
  std::shared_ptr<ConnectorProcess> process_;
  std::optional<ConnectorSocket> socket_;
};

// For work that may be done twice. The connector's death fails a task, which is retried; outside a
// task, this does the work again.
void retry_if_connector_lost(const std::function<void()>& work);

// Before this process is replaced by another program.
void stop_connector();

}  // namespace iskra::detail
