// Bytes in flight: sealed frames, and connections on loopback.
#include "core/net/connection.h"

#include <arpa/inet.h>
#include <iskra/error.h>
#include <sys/socket.h>

#include <atomic>
#include <random>
#include <thread>

#include "core/base/log.h"
#include "core/os/file.h"
#include "engine/frame.h"
#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using test::says;
using test::thrown;

std::string sealed(const std::string& frame, bool compress) {
  Buffer<char> out;
  FrameEncoder(compress).encode(frame, out);
  return {out.data(), out.size()};
}

std::optional<std::string> unsealed(const std::string& bytes) {
  Buffer<char> scratch;
  return std::optional<std::string>(try_decode_frame(bytes, scratch));
}

TEST(Frame, IsCompressedOnlyWhereThatPays) {
  const std::string regular(5000, 'a');
  std::string noise(5000, 0);
  std::ranges::generate(noise, std::mt19937(1));
  EXPECT_LT(sealed(regular, true).size(), 100U);
  EXPECT_EQ(sealed(regular, false).size(), regular.size() + kFrameHeaderBytes);
  EXPECT_EQ(sealed(noise, true).size(), noise.size() + kFrameHeaderBytes);
  EXPECT_EQ(unsealed(sealed(regular, true)), regular);
  EXPECT_EQ(unsealed(sealed(noise, true)), noise);
}

TEST(Frame, EveryFlippedBitAndEveryCutIsFound) {
  for (const bool compress : {false, true}) {
    const std::string whole = sealed(std::string(1100, 'a'), compress);
    for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
      std::string damaged = whole;
      damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
      ASSERT_FALSE(unsealed(damaged)) << "bit " << bit;
      ASSERT_FALSE(unsealed(whole.substr(0, bit / 8))) << "cut at " << bit / 8;
    }
  }
}

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kLargest = std::size_t{4} << 20;

class Echo final : public ChannelHandler {
 public:
  explicit Echo(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  void on_message(std::string_view message) override {
    if (message == "throw") throw IoError("the handler refuses it");
    channel_->send(message);
    if (message == "bye") channel_->close();
  }

 private:
  std::shared_ptr<Channel> channel_;
};

// One end of a connection that does not speak the protocol.
struct RawSocket {
  static sockaddr_in address(std::uint16_t port) {
    return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  }

  void connect_to(std::uint16_t port) const {
    const sockaddr_in peer = address(port);
    ASSERT_EQ(connect(descriptor.get(), reinterpret_cast<const sockaddr*>(&peer), sizeof peer), 0);
  }
  [[nodiscard]] std::uint16_t listen_anywhere() const {
    sockaddr_in own = address(0);
    socklen_t size = sizeof own;
    EXPECT_EQ(bind(descriptor.get(), reinterpret_cast<sockaddr*>(&own), size), 0);
    EXPECT_EQ(listen(descriptor.get(), 1), 0);
    getsockname(descriptor.get(), reinterpret_cast<sockaddr*>(&own), &size);
    return ntohs(own.sin_port);
  }
  void write(const std::string& bytes) const {
    EXPECT_EQ(send(descriptor.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }
  [[nodiscard]] std::string read_until_closed() const {
    std::string bytes;
    for (char byte = 0; recv(descriptor.get(), &byte, 1, 0) == 1;) bytes += byte;
    return bytes;
  }

  Descriptor descriptor{socket(AF_INET, SOCK_STREAM, 0)};
};

class Net : public testing::Test {
 protected:
  Net() { set_log_level(LogLevel::kOff); }

  Client client(const std::string& secret = "secret") {
    return {kLoopback, server_->port(), secret, on_wait_};
  }
  std::string ask(Client& client, const std::string& message) {
    client.send(message, on_wait_);
    return client.receive(on_wait_);
  }
  void expect_service() {
    Client next = client();
    EXPECT_EQ(ask(next, "still there?"), "still there?");
  }

  // What a client says of a server that sends these bytes.
  std::string verdict_on(const std::string& bytes) {
    const RawSocket listener;
    const std::uint16_t port = listener.listen_anywhere();
    const std::jthread impostor([&] {
      const RawSocket peer{Descriptor(accept(listener.descriptor.get(), nullptr, nullptr))};
      peer.write(bytes);
      EXPECT_THAT(peer.read_until_closed(), testing::Not(testing::HasSubstr("secret")));
    });
    return thrown<IoError>([&] { const Client refused(kLoopback, port, "secret", on_wait_); });
  }

  Client::OnWait on_wait_ = give_up_after(std::chrono::seconds(60));
  std::atomic<int> accepted_{0};
  std::optional<Server> server_{std::in_place, kLoopback, "secret", kLargest, [this](auto channel) {
                                  ++accepted_;
                                  return std::make_unique<Echo>(std::move(channel));
                                }};
};

TEST_F(Net, CarriesMessagesOfEverySizeInOrder) {
  Client peer = client();
  const std::vector<std::string> messages{"", "a", std::string(kLargest, 'b'), std::string(1, 0)};
  for (const std::string& message : messages) peer.send(message, on_wait_);
  for (const std::string& message : messages) EXPECT_TRUE(peer.receive(on_wait_) == message);
}

TEST_F(Net, AClientWithAnotherSecretNeverReachesAHandler) {
  EXPECT_THAT(thrown<IoError>([&] { client("guess"); }), says({"did not accept", "secret"}));
  EXPECT_EQ(accepted_, 0);
  expect_service();
}

TEST_F(Net, AClientRefusesAServerThatCannotProveTheSecret) {
  EXPECT_THAT(verdict_on("iskra/1\n" + std::string(64, '0')), says({"does not have", "secret"}));
  EXPECT_THAT(verdict_on("HTTP/1.1 400 " + std::string(64, ' ')), says({"not an Iskra process"}));
}

TEST_F(Net, GarbageIsClosedAndSilenceHoldsNobodyUp) {
  const RawSocket silent;
  silent.connect_to(server_->port());
  const RawSocket noisy;
  noisy.connect_to(server_->port());
  noisy.write(std::string(64, 'x'));
  EXPECT_LE(noisy.read_until_closed().size(), 40U) << "more than the greeting and the nonce";
  EXPECT_EQ(accepted_, 0);
  expect_service();
}

TEST_F(Net, AnOversizedOrRefusedMessageClosesOnlyItsConnection) {
  Client bystander = client();
  for (const std::string& message : {std::string(kLargest + 1, 'x'), std::string("throw")}) {
    Client peer = client();
    EXPECT_THAT(thrown<IoError>([&] { ask(peer, message); }),
                testing::Not(testing::HasSubstr("no answer")));
  }
  EXPECT_EQ(ask(bystander, "hello"), "hello");
}

TEST_F(Net, CloseWaitsForWhatWasSent) {
  Client peer = client();
  EXPECT_EQ(ask(peer, "bye"), "bye");
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(on_wait_); }), says({"closed"}));
}

TEST_F(Net, AClientNoticesSilenceAndTheEndOfItsServer) {
  Client peer = client();
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(give_up_after(std::chrono::milliseconds(1))); }),
              says({"no answer", "iskra.network.timeout"}));
  server_.reset();
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(on_wait_); }), says({"closed"}));
}

}  // namespace
}  // namespace iskra::detail
