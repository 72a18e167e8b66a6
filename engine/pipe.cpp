// The operator of `pipe`. The task's thread both feeds the command and reads its output, with poll,
// so that a full pipe in one direction cannot deadlock the other.
#include <fcntl.h>
#include <fmt/format.h>
#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/pipe.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include "core/os/file.h"
#include "core/os/process.h"

namespace iskra::detail {
namespace {

constexpr int kCancellationCheckMs = 100;

// A command that has an environment of its own is looked for on the PATH in there.
std::string program_of(const PipeArguments& arguments) {
  const std::string& name = arguments.command.front();
  const auto folders = arguments.environment.find("PATH");
  if (arguments.inherits_environment || folders == arguments.environment.end() ||
      name.find('/') != std::string::npos) {
    return name;
  }
  for (const std::string_view folder : split(folders->second, ':')) {
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return name;
}

class CommandStream final : public Stream {
 public:
  CommandStream(const Compute& compute, StreamPtr text)
      : task_(compute.task()),
        text_(task_, std::move(text)),
        output_(task_),
        arguments_(compute.arguments<PipeArguments>()) {
    Pipe feed = make_pipe();
    Pipe printed = make_pipe();
    // A command may exit without reading all of its input. With SIGPIPE blocked, the next write
    // then fails with EPIPE instead of ending the executor.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    fcntl(feed.writing.get(), F_SETFL, O_NONBLOCK);
    process_ = spawn({.program = program_of(arguments_),
                      .arguments = arguments_.command,
                      .environment = arguments_.environment,
                      .descriptors = {{STDIN_FILENO, feed.reading.get()},
                                      {STDOUT_FILENO, printed.writing.get()}},
                      .inherits_environment = arguments_.inherits_environment});
    to_command_ = std::move(feed.writing);
    from_command_ = std::move(printed.reading);
  }

  ~CommandStream() override {
    if (process_ == 0) return;
    kill(-process_, SIGKILL);
    reap(process_);
  }

  RawBatch next() override {
    auto out = output_.fill();
    for (;;) {
      while (out.has_room()) {
        const std::optional<std::string_view> line = take_line();
        if (!line) break;
        out.add([&] { return std::string(*line); });
      }
      if (!out.empty() || process_ == 0) return out.batch();
      exchange();
    }
  }

 private:
  // Returns the next complete line that the command has printed. A line ends in \n or \r\n, or
  // where the command's output ends.
  std::optional<std::string_view> take_line() {
    const std::size_t end = std::min(printed_.find('\n', searched_), printed_.size());
    searched_ = end;
    if (end == printed_.size() && (process_ != 0 || taken_ == end)) return std::nullopt;
    std::string_view line = std::string_view(printed_).substr(taken_, end - taken_);
    taken_ = searched_ = std::min(end + 1, printed_.size());
    if (arguments_.drops_carriage_returns && line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }

  // Waits briefly for either pipe, and moves what it can. Once both are closed it reaps the
  // command.
  void exchange() {
    task_.check_cancelled();
    if (to_command_.get() >= 0 && text_.peek().empty()) to_command_ = {};
    std::array<pollfd, 2> ready{
        {{to_command_.get(), POLLOUT, 0}, {from_command_.get(), POLLIN, 0}}};
    const bool talks = to_command_.get() >= 0 || from_command_.get() >= 0;
    poll(ready.data(), ready.size(), talks ? kCancellationCheckMs : 1);
    if (ready[0].revents != 0) feed();
    if (ready[1].revents != 0) drain();
    if (to_command_.get() >= 0 || from_command_.get() >= 0 || !has_exited(process_)) return;
    const std::string ending = reap(std::exchange(process_, 0));
    if (arguments_.checks_exit_code && !ending.empty())
      throw Error(fmt::format("the command `{}` {}", fmt::join(arguments_.command, " "), ending));
  }

  void feed() {
    const std::span<char> text = text_.peek();
    const ssize_t count = write(to_command_.get(), text.data(), text.size());
    if (count >= 0) {
      text_.consume(static_cast<std::size_t>(count));
    } else if (errno != EAGAIN && errno != EINTR) {
      to_command_ = {};
    }
  }

  void drain() {
    printed_.erase(0, taken_);
    searched_ -= std::exchange(taken_, 0);
    const std::size_t kept = printed_.size();
    if (kept > task_.slot_bytes() / 4) {
      throw Error(fmt::format("the command `{}` printed a line of more than {} bytes",
                              arguments_.command.front(), kept));
    }
    printed_.resize(kept + kBatchBytes);
    const ssize_t count = read(from_command_.get(), &printed_[kept], kBatchBytes);
    if (count < 0 && errno != EINTR) throw_errno("cannot read from " + arguments_.command.front());
    printed_.resize(kept + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    if (count == 0) from_command_ = {};
  }

  Task& task_;
  Input<char> text_;
  Output<std::string> output_;
  PipeArguments arguments_;
  pid_t process_ = 0;
  Descriptor to_command_;
  Descriptor from_command_;
  std::string printed_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;
};

}  // namespace

StreamPtr run_command(const Compute& compute, StreamPtr text) {
  return std::make_unique<CommandStream>(compute, std::move(text));
}

}  // namespace iskra::detail
