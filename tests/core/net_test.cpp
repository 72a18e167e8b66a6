// Connections between a Server and its Clients, on loopback.
#include <fcntl.h>
#include <iskra/error.h>
#include <openssl/ssl.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <future>
#include <latch>
#include <thread>

#include "core/base/log.h"
#include "core/net/connection.h"
#include "core/net/tls_session.h"
#include "core/os/file.h"
#include "tests/support/matchers.h"
#include "tests/support/relay.h"

namespace iskra::detail {
namespace {

using test::BitFlipper;
using test::RawSocket;
using test::Relay;
using test::says;
using test::thrown;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kLargest = std::size_t{4} << 20;

// Bytes in which a piece that is lost, repeated or out of place shows.
std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  for (int number = 0; bytes.size() < size; ++number) bytes += std::to_string(number) + ' ';
  bytes.resize(size);
  return bytes;
}

// A stream of `bytes`, which must outlive it.
std::function<std::string_view()> in_chunks(std::string_view bytes, std::size_t chunk_size) {
  return [bytes, chunk_size]() mutable {
    const std::string_view chunk = bytes.substr(0, chunk_size);
    bytes.remove_prefix(chunk.size());
    return chunk;
  };
}

// What the server does with the message "act", in place of echoing it.
using Action = std::function<void(Channel&)>;

class Echo final : public ChannelHandler {
 public:
  Echo(std::shared_ptr<Channel> channel, const Action& action)
      : channel_(std::move(channel)), action_(action) {}

  void on_message(std::string_view message) override {
    if (message == "throw") throw IoError("the handler refuses it");
    if (message == "act") return action_(*channel_);
    channel_->send(message);
    if (message == "bye") channel_->close();
  }

 private:
  std::shared_ptr<Channel> channel_;
  const Action& action_;
};

class Net : public testing::Test {
 protected:
  Net() {
    set_log_level(LogLevel::kOff);
    serve(kLoopback);
  }

  void serve(const std::string& host, Action action = {}) {
    server_.reset();
    action_ = std::move(action);
    host_ = host;
    server_.emplace(host, "secret", kLargest, [this](auto channel) {
      ++accepted_;
      return std::make_unique<Echo>(std::move(channel), action_);
    });
  }

  Client client(const std::string& secret = "secret") {
    return {host_, server_->port(), secret, on_wait_};
  }
  std::string ask(Client& client, const std::string& message) {
    client.send(message, on_wait_);
    return client.receive(on_wait_);
  }
  std::string ask_at(std::uint16_t port, const std::string& message) {
    Client peer(kLoopback, port, "secret", on_wait_);
    return ask(peer, message);
  }
  std::string read(Client& client, std::size_t size) {
    std::string bytes(size, 0);
    client.read(bytes, on_wait_);
    return bytes;
  }
  void expect_service() {
    Client next = client();
    EXPECT_EQ(ask(next, "still there?"), "still there?");
  }

  // What a client says of a server that treats its connection like this.
  std::string verdict_on(const std::function<void(const RawSocket&)>& impostor) {
    const RawSocket listener;
    const std::uint16_t port = listener.listen_anywhere();
    const std::jthread thread([&] {
      const RawSocket peer = listener.accept_one();
      impostor(peer);
      EXPECT_THAT(peer.read_until_closed(), Not(HasSubstr("secret")));
    });
    return thrown<IoError>([&] { const Client refused(kLoopback, port, "secret", on_wait_); });
  }

  Client::OnWait on_wait_ = give_up_after(std::chrono::seconds(60));
  std::atomic<int> accepted_{0};
  Action action_;
  std::string host_;
  std::optional<Server> server_;
};

// ---- Messages

TEST_F(Net, CarriesMessagesOfEverySizeInOrder) {
  Client peer = client();
  std::vector<std::string> messages{"", "a", numbered_bytes(kLargest), std::string(1, 0)};
  for (std::size_t size = kTlsRecordBytes - 5; size <= kTlsRecordBytes + 1; ++size) {
    messages.push_back(numbered_bytes(size));
  }
  messages.insert(messages.end(), 500, "one of many small ones");
  for (const std::string& message : messages) peer.send(message, on_wait_);
  for (const std::string& message : messages) EXPECT_TRUE(peer.receive(on_wait_) == message);
}

TEST_F(Net, AHandlersMessageIsNotOvertakenByALaterOneFromAnotherThread) {
  serve(kLoopback, [](Channel& channel) {
    channel.send("from the handler");
    std::jthread([&] { channel.send("from a thread"); }).join();
    channel.send("from the handler again");
  });
  Client peer = client();
  peer.send("act", on_wait_);
  for (const char* expected : {"from the handler", "from a thread", "from the handler again"}) {
    EXPECT_EQ(peer.receive(on_wait_), expected);
  }
}

TEST_F(Net, WorksOverIpv6) {
  if (!std::filesystem::exists("/proc/net/if_inet6")) GTEST_SKIP() << "this system has no IPv6";
  serve("::1");
  expect_service();
}

TEST_F(Net, AHostMustBeAnIpAddress) {
  EXPECT_THAT(thrown<IoError>([&] { serve("localhost"); }), says({"not an IP address"}));
}

TEST_F(Net, ASharedMessageIsHeldAndNotCopiedUntilEveryPeerHasIt) {
  const auto table = std::make_shared<const std::string>(std::size_t{32} << 20, 't');
  std::latch queued(2);
  serve(kLoopback, [&](Channel& channel) {
    channel.send(table);
    queued.count_down();
  });
  std::array peers{client(), client()};
  for (Client& peer : peers) peer.send("act", on_wait_);
  queued.wait();
  EXPECT_GE(table.use_count(), 3);
  for (Client& peer : peers) EXPECT_TRUE(peer.receive(on_wait_) == *table);
  EXPECT_EQ(table.use_count(), 1);
}

TEST_F(Net, OneThreadSendsWhileAnotherWaitsToReceive) {
  constexpr int kMessages = 200;
  const std::string message = numbered_bytes(100'000);
  Client peer = client();
  std::latch waiting(1);
  const std::jthread sender([&] {
    waiting.wait();
    for (int i = 0; i < kMessages; ++i) peer.send(message, on_wait_);
  });
  const Client::OnWait start_sender = [&](std::chrono::milliseconds waited) {
    if (!waiting.try_wait()) waiting.count_down();
    on_wait_(waited);
  };
  for (int i = 0; i < kMessages; ++i) EXPECT_TRUE(peer.receive(start_sender) == message);
}

TEST_F(Net, AnOversizedOrRefusedMessageClosesOnlyItsConnection) {
  Client bystander = client();
  for (const std::string& message : {std::string(kLargest + 1, 'x'), std::string("throw")}) {
    Client peer = client();
    EXPECT_THAT(thrown<IoError>([&] { ask(peer, message); }), Not(HasSubstr("no answer")));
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
  EXPECT_EQ(ask(peer, "hello"), "hello");
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(give_up_after(std::chrono::milliseconds(1))); }),
              says({"no answer", "iskra.network.timeout"}));
  server_.reset();
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(on_wait_); }), says({"closed"}));
}

TEST_F(Net, SendingToAServerThatHasGoneThrowsAndRaisesNoSignal) {
  (void)std::signal(SIGPIPE, SIG_DFL);
  Client peer = client();
  server_.reset();
  // The first failure may be a reset, and only the one after it a broken pipe.
  for (int failures = 0; failures < 2; ++failures) {
    EXPECT_THROW(while (true) peer.send("anyone?", on_wait_), IoError);
  }
}

// ---- Streams

TEST_F(Net, StreamsAndMessagesKeepTheirOrder) {
  const std::string bytes = numbered_bytes(std::size_t{8} << 20);
  constexpr std::array<std::size_t, 3> kChunkSizes{1000, 300'000, std::size_t{8} << 20};
  serve(kLoopback, [&](Channel& channel) {
    for (const std::size_t size : kChunkSizes) {
      channel.stream(in_chunks(bytes, size));
      channel.stream(in_chunks("", size));
      channel.send(std::to_string(size));
    }
    channel.close();
  });
  Client peer = client();
  peer.send("act", on_wait_);
  for (const std::size_t size : kChunkSizes) {
    EXPECT_TRUE(read(peer, bytes.size()) == bytes);
    EXPECT_EQ(peer.receive(on_wait_), std::to_string(size));
  }
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(on_wait_); }), says({"closed"}));
}

TEST_F(Net, AStreamThatWaitsForADiskHoldsUpNoOtherConnection) {
  std::latch entered(1);
  std::latch disk(1);
  serve(kLoopback, [&, first = true](Channel& channel) mutable {
    if (!std::exchange(first, false)) return channel.stream(in_chunks("quick", 2));
    channel.stream([&] {
      entered.count_down();
      disk.wait();
      return std::string_view();
    });
    channel.send("slow");
  });
  Client slow = client();
  slow.send("act", on_wait_);
  entered.wait();
  Client quick = client();
  quick.send("act", on_wait_);
  EXPECT_EQ(read(quick, 5), "quick");
  disk.count_down();
  EXPECT_EQ(slow.receive(on_wait_), "slow");
}

TEST_F(Net, PeersThatStopReadingOccupyNoWorker) {
  static const std::string chunk(std::size_t{1} << 20, 'c');
  serve(kLoopback,
        [](Channel& channel) { channel.stream([] { return std::string_view(chunk); }); });
  const std::vector<Endpoint> many(12, {kLoopback, server_->port()});
  for (const auto peers = Client::connect_all(many, "secret", on_wait_); const auto& peer : peers) {
    peer.client->send("act", on_wait_);
    EXPECT_EQ(read(*peer.client, 1), "c");
  }
}

TEST_F(Net, AStreamThatThrowsClosesOnlyItsConnection) {
  serve(kLoopback, [](Channel& channel) {
    channel.stream(in_chunks("before", 4));
    channel.stream([]() -> std::string_view { throw IoError("the disk has failed"); });
    channel.send("after");
  });
  Client peer = client();
  peer.send("act", on_wait_);
  EXPECT_EQ(read(peer, 6), "before");
  EXPECT_THAT(thrown<IoError>([&] { peer.receive(on_wait_); }), says({"closed"}));
  expect_service();
}

TEST_F(Net, DestroyingAServerWaitsForAStreamsCallAndMakesNoOther) {
  std::latch entered(1);
  std::latch disk(1);
  std::atomic<int> calls_ended{0};
  serve(kLoopback, [&](Channel& channel) {
    channel.stream([&] {
      entered.count_down();
      disk.wait();
      ++calls_ended;
      return std::string_view("too late");
    });
  });
  Client peer = client();
  peer.send("act", on_wait_);
  entered.wait();
  std::future<int> calls_before_the_end = std::async(std::launch::async, [&] {
    server_.reset();
    return calls_ended.load();
  });
  EXPECT_THAT(thrown<IoError>([&] { read(peer, 1); }), says({"closed"}));
  disk.count_down();
  EXPECT_EQ(calls_before_the_end.get(), 1);
}

// ---- Connecting to many peers

TEST_F(Net, ConnectingToManyGreetsEveryPeerBeforeAnyHasAnswered) {
  constexpr int kPeers = 32;
  std::latch greeted(kPeers);
  std::vector<std::unique_ptr<Relay>> relays;
  std::vector<Endpoint> peers;
  for (int i = 0; i < kPeers; ++i) {
    const Relay::Tap hold = [&greeted, first = true](bool, std::span<char>) mutable {
      if (std::exchange(first, false)) greeted.arrive_and_wait();
    };
    relays.push_back(std::make_unique<Relay>(server_->port(), hold));
    peers.push_back({kLoopback, relays.back()->port()});
  }
  for (const Client::Outcome& outcome : Client::connect_all(peers, "secret", on_wait_)) {
    ASSERT_EQ(outcome.error, "");
    EXPECT_EQ(ask(*outcome.client, "hello"), "hello");
  }
}

TEST_F(Net, ConnectingToManyGivesEachPeerItsOwnOutcome) {
  const RawSocket silent;
  const RawSocket refusing;
  const std::vector<Endpoint> peers{{kLoopback, silent.listen_anywhere()},
                                    {kLoopback, server_->port()},
                                    {kLoopback, refusing.bind_anywhere()},
                                    {"nowhere", 1}};
  const auto outcomes = Client::connect_all(peers, "secret", [&](auto /*waited*/) {
    if (accepted_ == 1) throw IoError("enough");
  });
  ASSERT_EQ(outcomes.size(), peers.size());
  EXPECT_EQ(outcomes[0].error, "enough");
  EXPECT_EQ(outcomes[1].error, "");
  EXPECT_EQ(ask(*outcomes[1].client, "hello"), "hello");
  EXPECT_THAT(outcomes[2].error, says({"refused"}));
  EXPECT_THAT(outcomes[3].error, says({"not an IP address"}));
  EXPECT_FALSE(outcomes[0].client || outcomes[2].client || outcomes[3].client);

  const auto cancel = [](auto /*waited*/) { throw JobCancelled("cancelled"); };
  EXPECT_THROW(Client::connect_all(peers, "secret", cancel), JobCancelled);
  EXPECT_TRUE(Client::connect_all({}, "secret", cancel).empty());
}

// ---- Strangers

TEST_F(Net, AClientWithAnotherSecretNeverReachesAHandler) {
  EXPECT_THAT(thrown<IoError>([&] { client("guess"); }), says({"did not accept", "secret"}));
  EXPECT_EQ(accepted_, 0);
  expect_service();
}

// An ordinary TLS 1.3 server, which ignores the key and shows a certificate that it has signed.
void answer_with_certificate(const RawSocket& peer) {
  const std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> ssl(SSL_new(context.get()), SSL_free);
  ASSERT_EQ(SSL_use_cert_and_key(ssl.get(), certificate.get(), key.get(), nullptr, 1), 1);
  SSL_set_fd(ssl.get(), peer.descriptor.get());
  EXPECT_NE(SSL_accept(ssl.get()), 1);
}

TEST_F(Net, AClientRefusesAServerThatDoesNotUseTheKey) {
  EXPECT_THAT(verdict_on(answer_with_certificate), says({"does not have", "secret"}));
  EXPECT_THAT(verdict_on([](const RawSocket& peer) { peer.write("HTTP/1.1 400 Bad Request\r\n"); }),
              says({"not an Iskra process"}));
}

TEST_F(Net, AClientWithOrdinaryTlsNeverReachesAHandler) {
  const RawSocket peer;
  peer.connect_to(server_->port());
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> ssl(SSL_new(context.get()), SSL_free);
  SSL_set_fd(ssl.get(), peer.descriptor.get());
  EXPECT_NE(SSL_connect(ssl.get()), 1);
  EXPECT_EQ(accepted_, 0);
  expect_service();
}

TEST_F(Net, GarbageIsClosedAndSilenceHoldsNobodyUp) {
  constexpr std::size_t kAlertBytes = 7;
  const RawSocket silent;
  silent.connect_to(server_->port());
  for (const std::string& garbage : {std::string(64, 'x'), std::string("GET / HTTP/1.1\r\n\r\n")}) {
    const RawSocket noisy;
    noisy.connect_to(server_->port());
    noisy.write(garbage);
    EXPECT_LE(noisy.read_until_closed().size(), kAlertBytes);
  }
  EXPECT_EQ(accepted_, 0);
  expect_service();
  // The older connection has had no greeting, and is still open. So no deadline closed the others.
  pollfd state{silent.descriptor.get(), POLLIN, 0};
  EXPECT_EQ(poll(&state, 1, 0), 0);
}

// Tests of a server that has started under `ulimit -n 1024`, and is met by 2,000 connections.
class CrowdedNet : public Net {
 protected:
  static constexpr int kLimit = 1024;
  static constexpr int kCrowd = 2000;

  void SetUp() override {
    if (original_.rlim_max < rlim_t{3} * kCrowd) GTEST_SKIP() << "the hard limit is too low";
    allow_descriptors(kLimit);
    serve(kLoopback);
    allow_descriptors(original_.rlim_max);
  }
  void TearDown() override { allow_descriptors(original_.rlim_cur); }

  void allow_descriptors(rlim_t count) const {
    const rlimit limit{count, original_.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
  }

  static int descriptors_below_the_limit() {
    int count = 0;
    for (int number = 0; number < kLimit; ++number) count += fcntl(number, F_GETFD) != -1 ? 1 : 0;
    return count;
  }

  const rlimit original_ = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit;
  }();
};

TEST_F(CrowdedNet, IdleConnectionsNeitherTakeTheDescriptorsNorLockAPeerOut) {
  // The limit is on descriptors' numbers, so those above it stand for another process's.
  std::vector<RawSocket> idle(kCrowd);
  for (RawSocket& socket : idle) {
    socket.descriptor = Descriptor(fcntl(socket.descriptor.get(), F_DUPFD, 2 * kCrowd));
  }
  allow_descriptors(kLimit);
  const int before = descriptors_below_the_limit();
  int most = before;
  on_wait_ = [&, give_up = on_wait_](std::chrono::milliseconds waited) {
    most = std::max(most, descriptors_below_the_limit());
    give_up(waited);
  };
  for (const RawSocket& socket : idle) socket.connect_to(server_->port());
  expect_service();
  EXPECT_LE(std::max(most, descriptors_below_the_limit()) - before, kLimit / 10);

  // The oldest made room, and the newest has not reached its deadline.
  EXPECT_EQ(idle.front().read_until_closed(), "");
  pollfd newest{idle.back().descriptor.get(), POLLIN, 0};
  EXPECT_EQ(poll(&newest, 1, 0), 0);
}

TEST_F(CrowdedNet, ABurstOfRealPeersAllGetIn) {
  const std::vector<Endpoint> burst(kCrowd, {kLoopback, server_->port()});
  for (const Client::Outcome& outcome : Client::connect_all(burst, "secret", on_wait_)) {
    ASSERT_EQ(outcome.error, "");
    ASSERT_EQ(ask(*outcome.client, "hello"), "hello");
  }
}

// ---- What is on the wire

// The bytes that cross a relay to `target` in each direction, while `talk` uses the relay's port.
std::array<std::string, 2> record(std::uint16_t target,
                                  const std::function<void(std::uint16_t)>& talk) {
  std::array<std::string, 2> recording;
  {
    const Relay relay(target, [&](bool towards_server, std::span<char> bytes) {
      recording.at(towards_server ? 0 : 1).append(bytes.begin(), bytes.end());
    });
    talk(relay.port());
  }
  return recording;
}

TEST_F(Net, ARecordingOfAConnectionHoldsNothingInClear) {
  const std::string marker = "a-marked-record";
  std::string records;
  for (int i = 0; i < 2000; ++i) records += marker;
  serve(kLoopback, [&](Channel& channel) { channel.stream(in_chunks(records, 5000)); });
  const auto encrypted = record(server_->port(), [&](std::uint16_t port) {
    Client peer(kLoopback, port, "secret", on_wait_);
    EXPECT_TRUE(ask(peer, records) == records);
    peer.send("act", on_wait_);
    EXPECT_TRUE(read(peer, records.size()) == records);
  });
  EXPECT_GT(encrypted[0].size(), records.size());
  EXPECT_GT(encrypted[1].size(), 2 * records.size());
  for (const std::string& bytes : encrypted) {
    EXPECT_FALSE(testing::Value(bytes, testing::AnyOf(HasSubstr(marker), HasSubstr("secret"))));
  }

  // The same recorder does find the marker, in both directions, between sockets without TLS.
  const RawSocket listener;
  const auto clear = record(listener.listen_anywhere(), [&](std::uint16_t port) {
    const RawSocket near_end;
    near_end.connect_to(port);
    const RawSocket far_end = listener.accept_one();
    for (const RawSocket* end : {&near_end, &far_end}) end->write(marker);
    for (const RawSocket* end : {&near_end, &far_end}) {
      std::string got = marker;
      EXPECT_EQ(recv(end->descriptor.get(), got.data(), got.size(), MSG_WAITALL), std::ssize(got));
    }
  });
  EXPECT_THAT(clear, testing::Each(HasSubstr(marker)));
}

TEST_F(Net, AReplayOfARecordedClientNeverReachesAHandler) {
  const auto recording = record(server_->port(), [&](auto port) { ask_at(port, "hello"); });
  const RawSocket replayer;
  replayer.connect_to(server_->port());
  replayer.write(recording[0]);
  (void)replayer.read_until_closed();
  EXPECT_EQ(accepted_, 1);
}

// Flips a bit of each byte in turn. A flip in an encrypted byte is always found at once. A flip in
// a clear byte may hit a field that TLS ignores, or a length, which makes the reader wait until
// its timeout. No flip may change what arrives.
TEST_F(Net, NoFlippedBitChangesAMessage) {
  const Client::OnWait patient = on_wait_;
  for (const BitFlipper::Part part : {BitFlipper::kEncryptedBytes, BitFlipper::kClearBytes}) {
    for (const bool towards_server : {false, true}) {
      std::size_t byte = 0;
      for (bool flipped = true; flipped; ++byte) {
        SCOPED_TRACE(testing::Message() << "part " << +part << ", byte " << byte);
        BitFlipper flipper(towards_server, 8 * byte + byte % 8, part);
        on_wait_ = [&](std::chrono::milliseconds waited) {
          if (part == BitFlipper::kClearBytes && flipper.has_flipped()) throw IoError("timed out");
          patient(waited);
        };
        const Relay relay(server_->port(), std::ref(flipper));
        try {
          ASSERT_EQ(ask_at(relay.port(), "hello"), "hello");
          ASSERT_TRUE(part == BitFlipper::kClearBytes || !flipper.has_flipped());
        } catch (const IoError& error) {
          ASSERT_TRUE(flipper.has_flipped()) << error.what();
          ASSERT_THAT(error.what(), Not(HasSubstr("no answer")));
        }
        flipped = flipper.has_flipped();
      }
      EXPECT_GT(byte, 70U);
    }
  }
}

}  // namespace
}  // namespace iskra::detail
