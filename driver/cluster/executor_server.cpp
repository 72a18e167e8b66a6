#include "driver/cluster/executor_server.h"

#include <iskra/detail/core/registry.h>
#include <iskra/error.h>

#include "core/base/log.h"

namespace iskra::detail {
namespace {

// Returns why an executor with this greeting cannot serve this driver, or an empty string if it
// can.
std::string refusal_of(const wire::Greeting& greeting) {
  if (greeting.engine_id() != engine_id()) return "the driver is another release of Iskra";
  // A driver with no functions of its own can use any program.
  if (function_table_id() != 0 && greeting.function_table_id() != function_table_id()) {
    return "the driver is another build of the program; both must run the same file";
  }
  return {};
}

class Handler final : public ChannelHandler {
 public:
  Handler(std::shared_ptr<Channel> channel, const wire::Welcome& welcome,
          ExecutorObserver& observer)
      : channel_(std::move(channel)), welcome_(welcome), observer_(observer) {}

  void on_message(std::string_view bytes) override {
    wire::ToDriver message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throw IoError("it sent a malformed message");
    }
    if (id_) {
      observer_.receive(*id_, message);
    } else if (!welcomed_ && message.has_greeting()) {
      greet(message.greeting());
    } else if (welcomed_ && message.has_hello() && message.hello().slots() > 0) {
      // An executor may arrive after the driver has stopped wanting it, which is no error.
      if (!observer_.admit(message.hello(), channel_)) return channel_->close();
      id_ = ExecutorId{message.hello().peer().id()};
    } else if (!message.has_heartbeat() && !message.has_leaving()) {
      throw IoError("it sent a message before it had joined");
    }
  }

  void on_close() override {
    if (id_) observer_.closed(*id_);
  }

 private:
  void greet(const wire::Greeting& greeting) {
    wire::ToExecutor message;
    wire::Welcome& answer = *message.mutable_welcome();
    answer.set_refusal(refusal_of(greeting));
    welcomed_ = answer.refusal().empty();
    if (welcomed_) answer = welcome_;
    channel_->send(message.SerializeAsString());
    if (!welcomed_) channel_->close();
  }

  std::shared_ptr<Channel> channel_;
  const wire::Welcome& welcome_;
  ExecutorObserver& observer_;
  bool welcomed_ = false;
  std::optional<ExecutorId> id_;
};

}  // namespace

std::unique_ptr<Server> serve_executors(const std::string& host, const std::string& secret,
                                        const wire::Welcome& welcome, ExecutorObserver& observer) {
  return std::make_unique<Server>(host, secret, kMaxMessageBytes, [&](auto channel) {
    return std::make_unique<Handler>(std::move(channel), welcome, observer);
  });
}

ExecutorLink link_over(std::shared_ptr<Channel> channel) {
  // What does not fit in a message ends the executor, and so in the end the job.
  const auto refuse = [channel] {
    log(LogLevel::kError, "a task's functions and parallelized data take more than 2 GiB");
    channel->close();
  };
  const auto send = [channel, refuse](const wire::ToExecutor& message) {
    if (message.ByteSizeLong() > kMaxMessageBytes) return refuse();
    channel->send(std::make_shared<const std::string>(message.SerializeAsString()));
  };
  // Protocol Buffers serializes such a message to nothing.
  const auto send_encoded = [channel = std::move(channel), refuse](EncodedMessage message) {
    if (message->empty()) return refuse();
    channel->send(std::move(message));
  };
  return {send, send_encoded};
}

}  // namespace iskra::detail
