// Blocks and messages between real sockets, through a relay that damages them.
#include <iskra/error.h>

#include "core/base/log.h"
#include "tests/executor/holder.h"
#include "tests/support/files.h"
#include "tests/support/matchers.h"
#include "tests/support/relay.h"

namespace iskra::detail {
namespace {

using test::says;
using test::thrown;

// A server with one map output, whose block 0 has two frames.
class Transfer : public testing::Test {
 protected:
  Transfer() {
    set_log_level(LogLevel::kOff);
    holder_.write(3, 0, 7, 1, {{0, "one "}, {0, "two"}});
    wire::Request::ShuffleBlocks& blocks = *request_.mutable_shuffle_blocks();
    blocks.set_shuffle(3);
    blocks.set_end_map(1);
    blocks.set_expected_digest(digest_of(AttemptId{7}));
  }

  std::string fetch(std::uint16_t port) {
    wire::Peer peer = holder_.services.self;
    peer.set_port(port);
    Fetcher fetcher(test::Holder::kSecret);
    const auto answer = fetcher.ask(peer, request_, give_up_after(std::chrono::seconds(60)));
    Buffer<char> received;
    Buffer<char> scratch;
    std::string content;
    while (answer->next().kind != PieceKind::kEnd) {
      const auto frame = try_decode_frame(answer->take(received), scratch);
      if (!frame) throw_damaged("a frame");
      content += *frame;
    }
    return content;
  }

  test::TempFolder folder_;
  test::Holder holder_{1, folder_.path()};
  wire::Request request_;
};

TEST_F(Transfer, EveryFlippedEncryptedBitInEitherDirectionIsFoundWithoutAWait) {
  for (const bool towards_server : {false, true}) {
    for (std::size_t bit = 0;; ++bit) {
      test::BitFlipper flipper(towards_server, bit, test::BitFlipper::kEncryptedBytes);
      const test::Relay relay(holder_.server->port(), std::ref(flipper));
      try {
        ASSERT_EQ(fetch(relay.port()), "one two");
        ASSERT_FALSE(flipper.has_flipped()) << "bit " << bit;
        ASSERT_GT(bit, 600U);
        break;
      } catch (const IoError& error) {
        ASSERT_TRUE(flipper.has_flipped()) << error.what();
        ASSERT_THAT(error.what(), testing::Not(testing::HasSubstr("no answer"))) << "bit " << bit;
      }
    }
  }
}

TEST_F(Transfer, ARequestForWhatIsNotThereIsRefusedAndHarmsNoOther) {
  const wire::Request good = request_;
  const auto refusal = [&](const auto& change) {
    change(request_);
    std::string message = thrown<IoError>([&] { fetch(holder_.server->port()); });
    request_ = good;
    return message;
  };
  EXPECT_THAT(refusal([](auto& request) { request.mutable_shuffle_blocks()->set_partition(-1); }),
              says({"no such block"}));
  EXPECT_THAT(refusal([](auto& request) { request.mutable_cached_block(); }),
              says({"no longer cached"}));
  EXPECT_THAT(refusal([](auto& request) { request.mutable_map_output_file()->set_shuffle(-4); }),
              says({"shuffle--4-0 is gone"}));
  EXPECT_THAT(refusal([](auto& request) { request.set_broadcast(1); }), says({"is gone"}));
  EXPECT_THAT(refusal([](auto& request) { request.mutable_upload(); }), says({"does not serve"}));
  EXPECT_EQ(fetch(holder_.server->port()), "one two");
}

}  // namespace
}  // namespace iskra::detail
