// Two TLS sessions that pass their bytes to each other in memory.
#include "core/net/tls_session.h"

#include <gmock/gmock.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "core/os/file.h"

namespace iskra::detail {
namespace {

using testing::HasSubstr;

// Passes the handshake's three flights between two sessions, and returns them.
std::array<std::string, 3> shake_hands(TlsSession& client, TlsSession& server) {
  std::array<std::string, 3> flights;
  std::string_view received;
  EXPECT_FALSE(client.handshake(received, flights[0]));
  EXPECT_FALSE(server.handshake(received = flights[0], flights[1]));
  EXPECT_TRUE(client.handshake(received = flights[1], flights[2]));
  std::string tickets;
  EXPECT_TRUE(server.handshake(received = flights[2], tickets));
  EXPECT_EQ(tickets, "");
  return flights;
}

void expect_a_handshake_with_x25519() {
  TlsSession client(TlsRole::kClient, "secret");
  TlsSession server(TlsRole::kServer, "secret");
  // This starts the extension key_share, for the group X25519 and a key of 32 bytes.
  const std::string key_share("\x00\x33\x00\x24\x00\x1d\x00\x20", 8);
  EXPECT_THAT(shake_hands(client, server)[1], HasSubstr(key_share));
}

TEST(TlsSession, ExchangesKeysWithX25519InOneRoundTrip) { expect_a_handshake_with_x25519(); }

TEST(TlsSession, ChangesItsKeyBeforeThatWearsOut) {
  TlsSession client(TlsRole::kClient, "secret");
  TlsSession server(TlsRole::kServer, "secret");
  shake_hands(client, server);
  std::size_t usual_size = 0;
  int key_changes = 0;
  for (int i = 0; i < 70'000; ++i) {
    std::string sent;
    client.encrypt("x", sent);
    if (i == 0) usual_size = sent.size();
    if (sent.size() > usual_size) ++key_changes;
    std::string_view received = sent;
    std::array<char, 2> got{};
    ASSERT_TRUE(server.decrypt(received, got) == 1 && got[0] == 'x') << "record " << i;
  }
  EXPECT_EQ(key_changes, 1);
}

TEST(TlsSession, DoesNotDependOnTheSystemsConfiguration) {
  const auto in_a_new_process = [] {
    {
      const ScratchFolder folder(testing::TempDir());
      const std::string path = folder.path() + "/openssl.cnf";
      std::ofstream(path) << "openssl_conf = init\n"
                             "[init]\nssl_conf = ssl\nalg_section = algorithms\n"
                             "[algorithms]\ndefault_properties = fips=yes\n"
                             "[ssl]\nsystem_default = tls\n"
                             "[tls]\nMaxProtocol = TLSv1.2\nGroups = P-384\nNumTickets = 3\n"
                             "Ciphersuites = TLS_AES_256_GCM_SHA384\nVerifyMode = Require\n"
                             "CipherString = DEFAULT:!PSK:@SECLEVEL=5\nProtocol = -TLSv1.3\n";
      setenv("OPENSSL_CONF", path.c_str(), 1);
      expect_a_handshake_with_x25519();
      // The program's own use of OpenSSL still follows the file.
      EXPECT_EQ(EVP_default_properties_is_fips_enabled(nullptr), 1);
    }
    _exit(testing::Test::HasFailure() ? 1 : 0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(in_a_new_process(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace iskra::detail
