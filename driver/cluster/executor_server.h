// The driver's end of its executors' connections. It checks that an executor is of the driver's own
// build, and passes on what the executor sends. The RemoteCluster owns the server.
#pragma once

#include <memory>
#include <string>

#include "core/net/connection.h"
#include "driver/dispatcher.h"

namespace iskra::detail {

// The server calls it on the server's own thread.
class ExecutorObserver {
 public:
  virtual ~ExecutorObserver() = default;

  // An executor asks to join. If this returns false, its connection is closed.
  virtual bool admit(const wire::Hello& hello, const std::shared_ptr<Channel>& channel) = 0;

  // These are called only for an executor that has been admitted.
  virtual void receive(ExecutorId id, wire::ToDriver& message) = 0;
  virtual void closed(ExecutorId id) = 0;
};

// Listens on a free port of `host`, and sends `welcome` to each executor that it accepts.
// `welcome` and `observer` must outlive the server.
std::unique_ptr<Server> serve_executors(const std::string& host, const std::string& secret,
                                        const wire::Welcome& welcome, ExecutorObserver& observer);

// Returns a link that serializes each message and queues it on the channel.
ExecutorLink link_over(std::shared_ptr<Channel> channel);

}  // namespace iskra::detail
