#include "core/net/http_client.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "iskra/error.h"

namespace iskra::detail::kube {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kChunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

// The test plays the server, byte by byte, on a loopback socket.
class HttpClientTest : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_, generic, size), 0);
    ASSERT_EQ(listen(listener_, 1), 0);
    ASSERT_EQ(getsockname(listener_, generic, &size), 0);
    client_ = make_http_client("http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)), "");
  }

  void TearDown() override {
    hang_up();
    close(listener_);
  }

  // Returns what the server has received, up to `last`.
  std::string start(const HttpRequest& request, std::string_view last = "\r\n\r\n") {
    response_ = std::async(std::launch::async, [this, request] { return client_->send(request); });
    peer_ = accept(listener_, nullptr, nullptr);
    std::string received;
    for (char byte = 0; !received.ends_with(last) && read(peer_, &byte, 1) == 1;) received += byte;
    return received;
  }

  void reply(std::string_view bytes) const {
    ASSERT_EQ(::send(peer_, bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }

  [[nodiscard]] bool client_hangs_up() const {
    char byte = 0;
    return read(peer_, &byte, 1) <= 0;
  }

  void hang_up() { close(std::exchange(peer_, -1)); }
  HttpResponse response() { return response_.get(); }

 private:
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  int peer_ = -1;
  std::unique_ptr<HttpClient> client_;
  std::future<HttpResponse> response_;
};

TEST_F(HttpClientTest, SendsARequestAndReturnsARefusal) {
  const std::string received = start({.method = "PATCH",
                                      .target = "/pods?labelSelector=" + url_encode("a/b=c,d"),
                                      .headers = {{"Content-Type", "application/json"}},
                                      .body = "{}"},
                                     "{}");
  EXPECT_THAT(received, HasSubstr("PATCH /pods?labelSelector=a%2Fb%3Dc%2Cd HTTP/1.1"));
  EXPECT_THAT(received, HasSubstr("application/json\r\n"));
  reply("HTTP/1.1 429 Too Many\r\nRetry-After: 7\r\nContent-Length: 4\r\n\r\nwait");
  const HttpResponse answer = response();
  EXPECT_EQ(answer.status, 429);
  EXPECT_EQ(answer.body, "wait");
  EXPECT_EQ(answer.retry_after, 7s);
}

TEST_F(HttpClientTest, HandsOverAPieceBeforeTheNextIsSent) {
  std::string streamed;
  std::promise<void> first;
  start({.method = "GET", .target = "/", .on_data = [&](std::string_view piece) {
           streamed += piece;
           if (streamed == "one") first.set_value();
         }});
  reply(std::string(kChunked) + "3\r\none\r\n");
  ASSERT_EQ(first.get_future().wait_for(30s), std::future_status::ready);
  const std::string large(0x80000, '\xFF');
  reply("80000\r\n" + large + "\r\n0\r\n\r\n");
  EXPECT_EQ(response().status, 200);
  EXPECT_TRUE(streamed == "one" + large);
}

TEST_F(HttpClientTest, GivesUpOnASilentStreamAndClosesIt) {
  start({.method = "GET", .target = "/watch", .timeout = 500ms});
  reply(kChunked);
  EXPECT_THAT([&] { response(); }, ThrowsMessage<IoError>(HasSubstr("/watch: timed out")));
  EXPECT_TRUE(client_hangs_up());
}

TEST_F(HttpClientTest, StopsWhenAsked) {
  const std::stop_source source;
  start({.method = "GET", .target = "/", .timeout = 1h, .stop = source.get_token()});
  source.request_stop();
  EXPECT_THAT([&] { response(); }, ThrowsMessage<IoError>(HasSubstr("stopped")));
}

TEST_F(HttpClientTest, RefusesABodyThatWasCutShort) {
  start({.method = "GET", .target = "/"});
  reply("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf");
  hang_up();
  EXPECT_THROW(response(), IoError);
}

TEST_F(HttpClientTest, PassesOnWhatTheReceiverThrows) {
  start({.method = "GET", .target = "/", .on_data = [](auto) { throw ParseError("mine"); }});
  reply(std::string(kChunked) + "1\r\nx\r\n");
  EXPECT_THROW(response(), ParseError);
}

// Exit handlers run in reverse, so this one runs after any that OpenSSL's first use registers.
TEST(HttpClientDeathTest, OpenSslStillWorksForThePoolsThreadsWhileTheProcessExits) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto use_and_exit = [] {
    (void)std::atexit([] { _exit(OPENSSL_init_crypto(0, nullptr) == 1 ? 0 : 1); });
    SSL_CTX_free(SSL_CTX_new(TLS_method()));
    std::exit(2);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(use_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace iskra::detail::kube
