// `iskra-launcher`, the command of a pod whose program is uploaded by `iskra submit` or lies at a
// URL. It fetches the program and executes it in its own place. All arguments belong to the
// program, so the launcher is configured through environment variables (kube/contract.h and
// launcher/manifest.h).
#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/base/log.h"
#include "core/net/connection.h"
#include "core/os/process.h"
#include "kube/contract.h"
#include "kube/credentials.h"
#include "launcher/assembly.h"
#include "launcher/kept_upload.h"
#include "launcher/upload_server.h"
#include "storage/formats/open_split.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {
namespace {

constexpr std::chrono::seconds kDriverTimeout{20};

// The exit code that a shell gives for a program that was found but cannot be run.
constexpr int kCannotRun = 126;

std::string required(const char* variable) {
  std::string value = environment_variable(variable);
  if (value.empty()) {
    throw ConfigError(fmt::format("{} is not set; only an IskraJob starts a launcher", variable));
  }
  return value;
}

void fetch_from_driver(Assembly& assembly, const std::string& host) {
  const auto port = parse<std::uint16_t>(required(kSourcePortVariable));
  const std::string secret = kube::read_mounted_file(required(kSecretFileVariable));
  const Client::OnWait on_wait = [](std::chrono::milliseconds waited) {
    if (waited >= kDriverTimeout)
      throw IoError(fmt::format("no answer for {} s", kDriverTimeout.count()));
  };
  std::optional<Client> driver;
  try {
    driver.emplace(host, port, secret, on_wait);
  } catch (const IoError& error) {
    throw IoError(
        fmt::format("cannot reach the driver at {} port {}: {}", host, port, error.what()));
  }
  while (!assembly.wanted().empty()) {
    driver->send(assembly.wanted(), on_wait);
    if (!assembly.accept(driver->receive(on_wait))) {
      throw IoError("what the driver sent does not have the SHA-256 that the job names");
    }
  }
}

// Takes what an earlier driver's launcher has kept, and waits for `iskra submit` to send the rest.
// A folder that cannot be used does not stop this attempt, which may well be the only one.
void fetch_for_driver(Assembly& assembly) {
  const std::string folder = environment_variable(kube::kUploadFolderVariable);
  const KeptUpload kept(folder);
  bool is_usable = !folder.empty();
  const auto with_folder = [&](const std::function<void()>& step) {
    try {
      if (is_usable) step();
    } catch (const IoError& error) {
      is_usable = false;
      log(LogLevel::kWarn, "the program cannot be kept for a later attempt: {}", error.what());
    }
  };
  while (!assembly.wanted().empty()) {
    std::optional<std::string> piece;
    with_folder([&] { piece = kept.piece(assembly.wanted()); });
    if (piece && assembly.accept(*piece)) continue;
    receive_upload(assembly, required(kube::kPodIpVariable), kube::kUploadPort,
                   [&](std::string_view sent) { with_folder([&] { kept.keep(sent); }); });
  }
  stop_connector();
}

// Receives an uploaded program into `folder`, and returns the command that runs it. An executor's
// launcher fetches it from the driver, and a driver's launcher waits for `iskra submit`. If only
// files arrive, as for a Python job, the program is the image's.
std::vector<std::string> receive(const std::string& folder) {
  Assembly assembly(required(kube::kUploadSha256Variable), folder);
  if (const std::string driver = environment_variable(kSourceHostVariable); !driver.empty()) {
    fetch_from_driver(assembly, driver);
  } else {
    fetch_for_driver(assembly);
  }
  setenv(kBundleVariable, folder.c_str(), 1);
  std::vector<std::string> command = assembly.command();
  if (command.empty()) command.push_back(required(kube::kProgramVariable));
  return command;
}

// Downloads the program at `url` into `folder`, and returns the command that runs it.
std::vector<std::string> download(const std::string& url, const std::string& folder) {
  const std::unique_ptr<ReadableFile> source = open_file(url);
  File copy = File::create(folder + url.substr(url.rfind('/')));
  FileCursor cursor(*source, 0);
  for (std::string_view piece; !(piece = cursor.peek(1)).empty(); cursor.skip(piece.size())) {
    copy.write(piece);
  }
  copy.close();
  std::filesystem::permissions(copy.path(), std::filesystem::perms::owner_all);
  stop_connector();
  return {copy.path()};
}

[[noreturn]] void launch(const std::vector<std::string>& arguments) {
  const std::string program = environment_variable(kube::kProgramVariable);
  const ScratchFolder folder(required(kube::kScratchVariable));
  std::vector<std::string> command =
      kube::is_url(program) ? download(program, folder.path()) : receive(folder.path());
  command.insert(command.end(), arguments.begin(), arguments.end());
  execute(command.front(), command);
  throw_errno("cannot run " + command.front());
}

}  // namespace
}  // namespace iskra::detail

int main(int argc, char** argv) try {
  iskra::detail::launch({argv + std::min(argc, 1), argv + argc});
} catch (const std::exception& error) {
  // The kubelet takes the end of the log as the cause of the failure.
  const std::string name =
      iskra::detail::environment_variable(iskra::detail::kube::kProgramVariable);
  // A URL is not printed, because it may hold a credential.
  const bool named = !name.empty() && !iskra::detail::kube::is_url(name);
  (void)std::fprintf(stderr, "iskra-launcher: error: cannot start %s: %s\n",
                     named ? name.c_str() : "the program", error.what());
  return iskra::detail::kCannotRun;
}
