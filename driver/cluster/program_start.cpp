// Writes and parses an executor's title, and transfers main's arguments to pods. Much of this runs
// before static initialisers do, so this file must have no global that needs one.
#include "driver/cluster/program_start.h"

#include <iskra/codec.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace iskra::detail {
namespace {

constexpr std::chrono::seconds kFetchLimit{30};
constexpr std::string_view kRequest = "arguments";

// Returns the kernel's copy of argv. Unlike main's, it still has the title, and the words that a
// dynamic loader hides from the program.
std::vector<std::string> original_argv() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

std::vector<std::string> loader_words(int argc, char** argv) {
  std::vector<std::string> words = original_argv();
  const auto count = std::ssize(words) - argc;
  words.resize(count > 0 && words[count] == argv[0] ? count : 0);
  return words;
}

std::string title_of(const std::string& name, const std::vector<std::string>& options) {
  std::ostringstream title;
  const auto add = [&](const std::string& word) {
    if (word.empty() || word.find_first_of(" \t\n\v\f\r\"") != std::string::npos) {
      title << std::quoted(word);
    } else {
      title << word;
    }
  };
  add(name);
  for (const std::string& option : options) {
    title << ' ';
    add(option);
  }
  return title.str();
}

class ArgumentSender final : public ChannelHandler {
 public:
  explicit ArgumentSender(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  void on_message(std::string_view /*request*/) override {
    channel_->send(encoded(program_start()->arguments));
  }

 private:
  std::shared_ptr<Channel> channel_;
};

}  // namespace

ProgramStart ProgramStart::of_this_process(int argc, char** argv) {
  std::error_code removed;
  return {.loader = loader_words(argc, argv),
          .name = argv[0],
          .arguments = {argv + 1, argv + argc},
          .folder = std::filesystem::current_path(removed)};
}

std::vector<std::string> ProgramStart::executor_command(
    const std::vector<std::string>& options) const {
  std::vector<std::string> command = loader;
  if (loader.empty()) {
    command.push_back(title_of(name, options));
  } else {
    command.insert(command.end(), {"--argv0", title_of(name, options), name});
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::optional<ProgramStart>& program_start() {
  // It is never destroyed, because a backend's thread may outlive main.
  static auto* const start = new std::optional<ProgramStart>;
  return *start;
}

std::vector<std::string> words_of_title(const char* title) {
  std::vector<std::string> words;
  if (std::strstr(title, kExecutorFlag) == nullptr) return words;
  std::istringstream text(title);
  for (std::string word; text >> std::quoted(word);) words.push_back(word);
  if (words.size() < 2 || words[1] != kExecutorFlag) words.clear();
  return words;
}

std::vector<std::string> words_of_own_title(int argc) {
  const std::vector<std::string> words = original_argv();
  // Under a loader, the title is the last word before the program's path.
  const auto place = std::max<std::ptrdiff_t>(std::ssize(words) - argc - 1, 0);
  return words.empty() ? words : words_of_title(words[place].c_str());
}

std::unique_ptr<Server> serve_program_arguments(const std::string& host,
                                                const std::string& secret) {
  if (!program_start() || program_start()->arguments.empty()) return nullptr;
  return std::make_unique<Server>(host, secret, kRequest.size(),
                                  [](std::shared_ptr<Channel> channel) {
                                    return std::make_unique<ArgumentSender>(std::move(channel));
                                  });
}

std::vector<std::string> fetch_program_arguments(const std::string& host, std::uint16_t port,
                                                 const std::string& secret) {
  const Client::OnWait on_wait = give_up_after(kFetchLimit);
  Client driver(host, port, secret, on_wait);
  driver.send(kRequest, on_wait);
  return decoded<std::vector<std::string>>(driver.receive(on_wait));
}

}  // namespace iskra::detail
