#include "core/net/proxy.h"

#include <gmock/gmock.h>
#include <iskra/error.h>

#include <cstdlib>

#include "core/net/http_client.h"

namespace iskra::detail {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe)
class Proxy : public testing::Test {
 protected:
  void SetUp() override {
    TearDown();
    setenv("HTTPS_PROXY", "proxy.test:3128", 1);
  }
  void TearDown() override {
    for (const char* name :
         {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}) {
      unsetenv(name);
    }
  }

  static bool is_exempt(const char* entries, const char* host) {
    setenv("no_proxy", entries, 1);
    return proxy_for("https", host, 0).empty();
  }
};

TEST_F(Proxy, FollowsTheScheme) {
  EXPECT_EQ(proxy_for("https", "api.test", 6443), "http://proxy.test:3128");
  EXPECT_EQ(proxy_for("http", "api.test", 8080), "");
  setenv("http_proxy", "http://other.test:1", 1);
  EXPECT_EQ(proxy_for("http", "api.test", 8080), "http://other.test:1");
}

TEST_F(Proxy, IsNotUsedForLoopbackOrForWhatIsListed) {
  for (const char* host : {"localhost", "127.3.2.1", "[::1]"}) EXPECT_TRUE(is_exempt("", host));
  for (const char* entries :
       {"*", "API.corp.test", "a, corp.test", ".corp.test", "*.corp.test", "api.corp.test:443"}) {
    EXPECT_TRUE(is_exempt(entries, "api.corp.test")) << entries;
  }
  for (const char* entries : {"", ",", "orp.test", ".api.corp.test", "api.corp.test:80"}) {
    EXPECT_FALSE(is_exempt(entries, "api.corp.test")) << entries;
  }
}

TEST_F(Proxy, AnAddressIsComparedWithNetworks) {
  for (const char* entries : {"10.96.0.1", "10.96.0.1:443", "10.96.0.0/12", "0.0.0.0/0"}) {
    EXPECT_TRUE(is_exempt(entries, "10.96.0.1")) << entries;
  }
  for (const char* entries :
       {"96.0.1", "10.112.0.0/12", "10.96.0.0/33", "10.96.0.0/", "fd00::/8"}) {
    EXPECT_FALSE(is_exempt(entries, "10.96.0.1")) << entries;
  }
  EXPECT_TRUE(is_exempt("fd00::/8", "[fd12::1]"));
  EXPECT_FALSE(is_exempt("fd00::/8", "[fe12::1]"));
}

TEST_F(Proxy, OneThatCannotBeUsedIsRefusedWithoutItsPassword) {
  setenv("HTTPS_PROXY", "socks5://me:hush@proxy.test:1080", 1);
  EXPECT_THAT([] { make_http_client("https://api.test", ""); },
              testing::ThrowsMessage<ConfigError>(testing::AllOf(
                  testing::HasSubstr("HTTPS_PROXY"), testing::Not(testing::HasSubstr("hush")))));
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace
}  // namespace iskra::detail
