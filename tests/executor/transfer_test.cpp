// Blocks and messages between real sockets, through a relay that damages them (E7).
#include <arpa/inet.h>
#include <iskra/error.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "core/base/log.h"
#include "executor/shuffle/block_transfer.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::detail {
namespace {

using test::says;
using test::thrown;

constexpr const char* kLoopback = "127.0.0.1";

// Carries one connection, and flips one bit of what goes in one direction.
class Relay {
 public:
  Relay(std::uint16_t target, bool towards_server, std::size_t bit) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    auto* const plain = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    EXPECT_EQ(::bind(listener_.get(), plain, size) + listen(listener_.get(), 1), 0);
    getsockname(listener_.get(), plain, &size);
    port_ = ntohs(std::exchange(address.sin_port, htons(target)));
    EXPECT_EQ(connect(server_.get(), plain, size), 0);
    thread_ = std::jthread([=, this] { carry(towards_server ? 0 : 1, bit); });
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] bool has_flipped() const { return flipped_; }

 private:
  void carry(std::size_t damaged_end, std::size_t bit) {
    const Descriptor client(accept(listener_.get(), nullptr, nullptr));
    std::array<pollfd, 2> ends{{{client.get(), POLLIN, 0}, {server_.get(), POLLIN, 0}}};
    std::array<char, 4096> bytes{};
    while (poll(ends.data(), ends.size(), -1) > 0) {
      const std::size_t from = ends[0].revents != 0 ? 0 : 1;
      const ssize_t count = recv(ends.at(from).fd, bytes.data(), bytes.size(), 0);
      if (count <= 0) return;
      if (from == damaged_end && !flipped_) {
        flipped_ = std::cmp_less(bit / 8, count);
        if (flipped_) bytes.at(bit / 8) ^= static_cast<char>(1 << bit % 8);
        bit -= 8 * count;
      }
      send(ends.at(1 - from).fd, bytes.data(), count, MSG_NOSIGNAL);
    }
  }

  Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  Descriptor server_{socket(AF_INET, SOCK_STREAM, 0)};
  std::uint16_t port_ = 0;
  std::atomic<bool> flipped_{false};
  std::jthread thread_;
};

// A server with one map output, whose block 0 has two frames.
class Transfer : public testing::Test {
 protected:
  Transfer() {
    set_log_level(LogLevel::kOff);
    std::uint64_t written = 0;
    BlockFileWriter file(File::create(shuffles_.unpublished_path(AttemptId{7})), 1, 0, false,
                         written);
    file.add_frame(0, "one ");
    file.add_frame(0, "two");
    file.finish_with_index();
    shuffles_.publish(ShuffleId{3}, AttemptId{7});
    request_.set_rdd(3);
    request_.add_attempts(7);
  }

  std::string fetch(std::uint16_t port) {
    wire::Peer peer;
    peer.set_host(kLoopback);
    peer.set_port(port);
    PeerPool pool("secret");
    BlockRequest request(pool, peer, request_, give_up_after(std::chrono::seconds(60)));
    Buffer<char> received;
    Buffer<char> scratch;
    std::string content;
    for (std::string_view stored; !(stored = request.next_frame(received)).empty();) {
      const auto frame = try_decode_frame(stored, scratch);
      if (!frame) throw_damaged("a frame");
      content += *frame;
    }
    return content;
  }

  test::TempFolder folder_;
  ShuffleStore shuffles_{folder_.path(), 0};
  BlockCache cache_{folder_.path(), 0, false};
  std::unique_ptr<Server> server_ = serve_blocks(kLoopback, "secret", shuffles_, cache_);
  wire::Fetch request_;
};

TEST_F(Transfer, EveryFlippedBitInEitherDirectionIsFoundWithoutAWait) {
  for (const bool towards_server : {false, true}) {
    for (std::size_t bit = 0;; ++bit) {
      const Relay relay(server_->port(), towards_server, bit);
      try {
        ASSERT_EQ(fetch(relay.port()), "one two");
        ASSERT_FALSE(relay.has_flipped()) << "bit " << bit;
        ASSERT_GT(bit, 600U);
        break;
      } catch (const IoError& error) {
        ASSERT_TRUE(relay.has_flipped()) << error.what();
        ASSERT_THAT(error.what(), testing::Not(testing::HasSubstr("no answer"))) << "bit " << bit;
      }
    }
  }
}

TEST_F(Transfer, ARequestForWhatIsNotThereIsRefusedAndHarmsNoOther) {
  const wire::Fetch good = request_;
  const auto refusal = [&](const auto& change) {
    change(request_);
    std::string message = thrown<IoError>([&] { fetch(server_->port()); });
    request_ = good;
    return message;
  };
  EXPECT_THAT(refusal([](auto& request) { request.set_partition(-1); }), says({"no such block"}));
  EXPECT_THAT(refusal([](auto& request) { request.set_rdd(-4); }), says({"is gone"}));
  EXPECT_THAT(refusal([](auto& request) { request.clear_attempts(); }), says({"no longer cached"}));
  EXPECT_THAT(refusal([](auto& request) {
                request.set_whole_file(true);
                request.set_rdd(-4);
              }),
              says({folder_ / "shuffle--4-7"}));
  EXPECT_EQ(fetch(server_->port()), "one two");
}

}  // namespace
}  // namespace iskra::detail
