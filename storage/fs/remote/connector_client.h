// The engine's side of iskra-connector, the helper process that holds Apache Arrow and the clouds'
// libraries. Each process of the engine has at most one. The first request starts it, and if it
// dies, the next request starts another. Any thread may make requests.
#pragma once

#include <iskra/error.h>

#include <chrono>
#include <memory>

#include "storage/connector/protocol.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

class ConnectorProcess;

// The connector died, or was killed, while it served a request.
class ConnectorLost : public IoError {
 public:
  using IoError::IoError;
};

// One request to the connector, with a socket of its own. One thread at a time uses it. Destroying
// it before the connector has answered abandons the work.
//
// The connector gives up on a store within the request's limits. So a connector that stays silent
// for longer is itself stuck: it is killed, and its requests fail with ConnectorLost.
class ConnectorRequest {
 public:
  struct Purpose {
    std::string action;    // Such as "read s3://a/b". Every failure starts with "cannot" and this.
    std::string scheme{};  // The scheme of the store that the request goes to, if any.
    RequestLimits limits = RequestLimits::ordinary();
  };

  // Sends the request. storage/connector/protocol.h lists the arguments of each.
  template <class... Arguments>
  ConnectorRequest(Purpose purpose, ConnectorMessage request, const Arguments&... arguments)
      : ConnectorRequest(std::move(purpose)) {
    send(request, encoded(std::tie(kConnectorVersion, arguments...)));
  }
  ConnectorRequest(const ConnectorRequest&) = delete;
  ConnectorRequest& operator=(const ConnectorRequest&) = delete;

  // Sends a further message of this request, such as data to upload.
  void send(ConnectorMessage kind, std::string_view bytes = {});
  void pass(const Descriptor& passed);
  // Waits for the next message other than kAlive. Its bytes are valid until the next call. Throws
  // the failure that the connector reports, or ConnectorLost, or what StoreWait::check() throws.
  ConnectorSocket::Message receive();

  void let_file_land() { wait_.let_file_land(); }

 private:
  explicit ConnectorRequest(Purpose purpose);
  void while_waiting();
  void transmit(const std::function<void(ConnectorSocket&)>& send);

  Purpose purpose_;
  StoreWait wait_;
  std::shared_ptr<ConnectorProcess> process_;
  std::optional<ConnectorSocket> socket_;
};

// Runs `work`, which must be safe to repeat, and runs it once more if it throws ConnectorLost.
// Inside a task it does not, since the scheduler retries the whole task.
void retry_if_connector_lost(const std::function<void()>& work);

// Ends the connector, if there is one, and reaps it, so that its processor time counts as this
// process's. That happens by itself at exit(); call it before _exit or exec.
void stop_connector();

}  // namespace iskra::detail
