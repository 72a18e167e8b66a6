// The driver's end of its executors' connections: who may join, and what they send.
#pragma once

#include <memory>
#include <string>

#include "core/net/connection.h"
#include "driver/dispatcher.h"

namespace iskra::detail {

// Called on the server's thread.
class ExecutorObserver {
 public:
  virtual ~ExecutorObserver() = default;

  // Returns whether this executor is expected.
  virtual bool admit(const wire::Hello& hello, const std::shared_ptr<Channel>& channel) = 0;
  virtual void receive(ExecutorId id, wire::ToDriver& message) = 0;
  virtual void closed(ExecutorId id) = 0;
};

// `welcome` and `observer` must outlive the server.
std::unique_ptr<Server> serve_executors(const std::string& host, const std::string& secret,
                                        const wire::Welcome& welcome, ExecutorObserver& observer);

ExecutorLink link_over(std::shared_ptr<Channel> channel);

}  // namespace iskra::detail
