// `iskra-connector`: object stores and Parquet for one process of the engine, which starts it. It
// is a program of its own because Arrow's libraries clash with the system's and with users'.
#include <fmt/core.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "storage/connector/requests.h"
#include "storage/connector/transfer.h"
#include "storage/fs/remote/credentials.h"

namespace iskra::detail::connector {
namespace {

// Reads one request, and serves it. `socket` is the descriptor that `engine` owns.
void answer(ConnectorSocket& engine, int socket) {
  const auto [request, bytes] = engine.receive();
  const std::string held(bytes);
  Reader arguments(held);
  if (arguments.read<std::uint32_t>() != kConnectorVersion) {
    throw IoError(
        "iskra-connector is of another release than this program; use the image or the "
        "installation of the program's release, or build the program again");
  }
  Transfer::current().socket = socket;
  Transfer::current().listener = &engine;
  std::string result;
  switch (request) {
      // clang-format off
    case ConnectorMessage::kFind: result = find(arguments); break;
    case ConnectorMessage::kVersion: result = version(arguments); break;
    case ConnectorMessage::kList: result = list(arguments); break;
    case ConnectorMessage::kOpen: read(arguments, engine);
    case ConnectorMessage::kCreate: create(arguments, engine); break;
    case ConnectorMessage::kCopy: copy(arguments); break;
    case ConnectorMessage::kRemove: remove(arguments); break;
    case ConnectorMessage::kRemoveIfEmpty: remove_if_empty(arguments); break;
    case ConnectorMessage::kCreatePendingUpload: result = create_pending_upload(arguments, engine); break;
    case ConnectorMessage::kCompleteUpload: complete_upload(arguments); break;
    case ConnectorMessage::kAbortUpload: abort_upload(arguments); break;
    case ConnectorMessage::kPendingUploads: result = pending_uploads(arguments); break;
    case ConnectorMessage::kSummarizeParquet: result = summarize_parquet(arguments, engine); break;
    case ConnectorMessage::kDescribeParquet: result = describe_parquet(arguments, engine); break;
    case ConnectorMessage::kReadParquet: read_parquet(arguments, engine); break;
    case ConnectorMessage::kWriteParquet: write_parquet(arguments, engine); break;
    default: throw IoError("iskra-connector does not know this request");
      // clang-format on
  }
  engine.send(ConnectorMessage::kDone, result);
}

// The body of a request's thread, which sends any failure to the engine.
void serve(Descriptor socket) try {
  const int number = socket.get();
  ConnectorSocket engine(std::move(socket));
  try {
    answer(engine, number);
  } catch (const StoreError& error) {
    engine.send(ConnectorMessage::kStoreFailed,
                encoded(std::pair(error.cause(), std::string(error.what()))));
  } catch (const std::exception&) {
    engine.send(ConnectorMessage::kFailed, describe_current_exception());
  }
} catch (const ConnectorSocket::EndOfStream&) {
  return;  // The engine has closed the socket, and so abandoned the request.
}

// Starts a thread for each socket that the engine passes, until the control socket closes.
[[noreturn]] void serve_all() {
  static std::atomic<int> serving = 0;
  while (std::optional<Descriptor> socket = receive_descriptor(kControlDescriptor)) {
    ++serving;
    std::thread([socket = std::move(*socket)]() mutable {
      serve(std::move(socket));
      --serving;
    }).detach();
  }
  // Uploads that were interrupted get two seconds to abort, since a store charges for their pieces.
  constexpr int kWaits = 200;
  for (int i = 0; i < kWaits && serving > 0; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  _exit(0);
}

}  // namespace
}  // namespace iskra::detail::connector

int main() {
  struct stat control{};
  if (fstat(iskra::detail::kControlDescriptor, &control) != 0 || !S_ISSOCK(control.st_mode)) {
    (void)std::fputs("iskra-connector is started by a job that needs Parquet or an object store\n",
                     stderr);
    return 2;
  }
  // The stores' libraries read these variables themselves, and would keep a trailing line end.
  for (const char* name : iskra::detail::kSecretVariables) {
    const std::string value = iskra::detail::credential_in(name);
    if (!value.empty()) setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }
  // Left to itself, the allocator raises both limits to the largest block that has been freed, and
  // its heaps then fragment without bound. These keep the buffers of a row group for the next.
  constexpr int kLargestHeapBlock = 2 << 20;
  constexpr int kMostKeptFree = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlock);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, kMostKeptFree);      // NOLINT(concurrency-mt-unsafe)
  (void)std::signal(SIGPIPE, SIG_IGN);
  // An engine that is shutting down still needs the connector to clean up, so only the closing of
  // the control socket ends this process.
  (void)std::signal(SIGTERM, SIG_IGN);
  iskra::detail::connector::serve_all();
}
