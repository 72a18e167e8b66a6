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
  return [channel = std::move(channel)](const wire::ToExecutor& message) {
    // Closing the connection loses the executor and fails its tasks, so the job ends with an error
    // and does not wait for a message that cannot be sent.
    if (message.ByteSizeLong() > kMaxMessageBytes) {
      log(LogLevel::kError, "a task's functions and parallelized data take more than 2 GiB");
      return channel->close();
    }
    channel->send(message.SerializeAsString());
  };
}

}  // namespace iskra::detail
