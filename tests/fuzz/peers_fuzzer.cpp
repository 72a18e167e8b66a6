// Both ends of a transfer of blocks, over loopback, with a peer that knows the secret.
#include "core/base/log.h"
#include "tests/executor/holder.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)

constexpr const char* kLoopback = "127.0.0.1";
constexpr const char* kSecret = "secret";
constexpr std::chrono::seconds kTimeout{30};

void request(std::string_view bytes) {
  set_log_level(LogLevel::kOff);
  const ScratchFolder folder("/tmp");
  iskra::test::Holder holder(1, folder.path());
  holder.write(0, 0, 1, 2, {{0, "one"}});
  const Client::OnWait on_wait = give_up_after(kTimeout);
  Client client(kLoopback, holder.server->port(), kSecret, on_wait);
  client.send(bytes, on_wait);
  std::array<char, 8> size{};
  client.read(size, on_wait);
}

// Answers any request with the same bytes, and hangs up.
struct Answering : ChannelHandler {
  void on_message(std::string_view /*request*/) override {
    channel->stream([rest = bytes]() mutable { return std::exchange(rest, {}); });
    channel->close();
  }

  std::shared_ptr<Channel> channel;
  std::string_view bytes;
};

void answer(std::string_view bytes) {
  const Server server(kLoopback, kSecret, 1000, [bytes](std::shared_ptr<Channel> channel) {
    auto handler = std::make_unique<Answering>();
    handler->channel = std::move(channel);
    handler->bytes = bytes;
    return handler;
  });
  wire::Peer peer;
  peer.set_host(kLoopback);
  peer.set_port(server.port());
  Fetcher fetcher(kSecret);
  const auto asked = fetcher.ask(peer, {}, give_up_after(kTimeout));
  for (Buffer<char> piece; asked->next().kind != PieceKind::kEnd;) asked->take(piece);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size, {request, answer});
}
