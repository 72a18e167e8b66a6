// Kubeconfig files and credential plugins. tests/cluster logs in to a real server with them.
#include "kube/login/kubeconfig.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "tests/support/files.h"
#include "tests/support/matchers.h"

namespace iskra::detail::kube {
namespace {

using test::read_file;
using test::says;
using test::thrown;
using test::write_file;

constexpr const char* kPem = "-----BEGIN X-----";
constexpr const char* kPemInBase64 = "LS0tLS1CRUdJTiBYLS0tLS0=";

std::string config(const std::string& user = "{token: abc}", const std::string& cluster = "") {
  return "apiVersion: v1\nkind: Config\ncurrent-context: here\n"
         "contexts:\n"
         "- name: here\n  context: {cluster: one, user: me, namespace: team}\n"
         "- name: bare\n  context: {cluster: one}\n"
         "clusters:\n- name: one\n  cluster:\n    server: https://127.0.0.1:6443/\n    " +
         cluster + "\nusers:\n- name: me\n  user: " + user + "\n";
}

class KubeconfigTest : public testing::Test {
 protected:
  void SetUp() override {
    setenv("HOME", folder_.path().c_str(), 1);
    unsetenv("KUBECONFIG");
    unsetenv("KUBERNETES_SERVICE_HOST");
  }

  ClusterAccess load(const std::string& text, const std::string& context = "") {
    return load_kubeconfig(write_file(folder_ / "config", text), context);
  }

  std::string refusal(const std::string& text, const std::string& context = "") {
    return thrown<Error>([&] { log_in(load(text, context)).tokens->token(); });
  }

  // A user whose plugin is this script, which runs in the test's folder.
  std::string with_plugin(const std::string& script, const std::string& more = "") {
    write_file(folder_ / "bin/plugin", "#!/bin/sh\ncd \"$(dirname \"$0\")/..\"\n" + script);
    std::filesystem::permissions(folder_ / "bin/plugin", std::filesystem::perms::owner_all);
    return config("{exec: {apiVersion: v1, command: bin/plugin, interactiveMode: Never" + more +
                  "}}");
  }

  // Its token is the number of its run.
  std::string with_counting_plugin(const std::string& expiry) {
    return with_plugin(R"(echo >>runs; printf '{"apiVersion": "v1", "kind": "ExecCredential",
        "status": {"token": "%s", "expirationTimestamp": "%s"}}' $(wc -l <runs) )" +
                       expiry);
  }

  test::TempFolder folder_;
};

TEST_F(KubeconfigTest, TakesTheCurrentContextOrTheOneThatIsNamed) {
  const ClusterAccess current = load(config());
  EXPECT_EQ(current.url, "https://127.0.0.1:6443");
  EXPECT_EQ(current.name_space, "team");
  EXPECT_EQ(current.token, "abc");
  const ClusterAccess named = load(config(), "bare");
  EXPECT_EQ(named.name_space, "default");
  EXPECT_EQ(named.token, "");
}

TEST_F(KubeconfigTest, TheOptionComesBeforeTheVariableAndThatBeforeTheHomeFolder) {
  write_file(folder_ / ".kube/config", config("{token: home}"));
  EXPECT_EQ(load_kubeconfig("", "").token, "home");
  setenv("KUBECONFIG", write_file(folder_ / "listed", config("{token: listed}")).c_str(), 1);
  EXPECT_EQ(load_kubeconfig("", "").token, "listed");
  EXPECT_EQ(load(config("{token: given}")).token, "given");
}

TEST_F(KubeconfigTest, OfSeveralFilesTheFirstToNameAThingDecidesAllOfIt) {
  const std::string first =
      write_file(folder_ / "a/first", "users: [{name: me, user: {tokenFile: token}}]");
  const std::string second = write_file(folder_ / "second", config());
  const std::string third = write_file(folder_ / "third", "current-context: bare");
  setenv("KUBECONFIG", (folder_ / "absent" + "::" + first + ":" + second + ":" + third).c_str(), 1);
  const ClusterAccess access = load_kubeconfig("", "");
  EXPECT_EQ(access.name_space, "team");
  EXPECT_EQ(access.token, "");
  EXPECT_EQ(access.token_file, folder_ / "a/token");
}

TEST_F(KubeconfigTest, AMastersUrlOnlyChoosesAmongTheContexts) {
  const std::string file = write_file(folder_ / "config", R"({current-context: a,
    contexts: [{name: a, context: {cluster: one, user: a}}, {name: b, context: {cluster: one}},
               {name: c, context: {cluster: two, user: c}},
               {name: d, context: {cluster: three}}, {name: e, context: {cluster: three}}],
    clusters: [{name: one, cluster: {server: 'https://127.0.0.1:1'}},
               {name: two, cluster: {server: 'https://localhost/two/'}},
               {name: three, cluster: {server: 'https://[::1]'}}],
    users: [{name: a, user: {token: of-a}}, {name: c, user: {token: of-c}}]})");
  const auto refusal_of = [&](const char* context, const char* server) {
    return thrown<ConfigError>([&] { load_kubeconfig(file, context, server); });
  };
  EXPECT_EQ(load_kubeconfig(file, "", "127.0.0.1:1/").token, "of-a");
  EXPECT_EQ(load_kubeconfig(file, "b", "https://127.0.0.1:1").token, "");
  EXPECT_EQ(load_kubeconfig(file, "", "https://LocalHost:443/two").token, "of-c");
  EXPECT_THAT(refusal_of("", "[::1]:443"), says({"--context", "d, e"}));
  EXPECT_THAT(refusal_of("c", "127.0.0.1:1"), says({"--context", "a, b"}));
  for (const char* other : {"127.0.0.1:11", "127.0.0.1", "http://127.0.0.1:1", "localhost"}) {
    EXPECT_THAT(refusal_of("", other), says({"no context", other}));
  }
  EXPECT_THAT(refusal_of("", "me:sesame@127.0.0.1:1"), testing::Not(says({"sesame"})));
}

TEST_F(KubeconfigTest, ReadsCertificatesFromDataAndFromFilesBesideIt) {
  write_file(folder_ / "keys/me.key", kPem);
  const HttpOptions options =
      load(config(std::string("{client-key: keys/me.key, client-certificate-data: ") +
                      kPemInBase64 + "}",
                  std::string("certificate-authority-data: ") + kPemInBase64))
          .options;
  EXPECT_THAT((std::vector{options.authorities, options.certificate, options.key}),
              testing::Each(std::string(kPem) + "\n"));
}

TEST_F(KubeconfigTest, ReadsAFileAsWindowsSavesItAndKeepsNumbersAsText) {
  std::string marked = "\xEF\xBB\xBF";
  for (const char c : config("{token: 007}")) marked += c == '\n' ? "\r\n" : std::string(1, c);
  std::string wide = "\xFF\xFE";
  for (const char c : marked.substr(3)) wide += {c, '\0'};
  for (const std::string& text : {marked, wide}) EXPECT_EQ(load(text).token, "007");
}

TEST_F(KubeconfigTest, SendsNoCredentialsWithoutEncryption) {
  std::string text = config();
  text.replace(text.find("https"), 5, "http");
  EXPECT_EQ(load(text).token, "");
}

TEST_F(KubeconfigTest, NamesWhatIsWrong) {
  EXPECT_THAT(refusal(config(), "there"), says({"no context \"there\"", "\"bare\", \"here\""}));
  EXPECT_THAT(refusal(""), says({"found no cluster", "--kubeconfig"}));
  EXPECT_THAT(refusal("kind: Pod"), says({"not a kubeconfig", "\"Pod\""}));
  EXPECT_THAT(refusal("a: b\nc: [\n"), says({folder_ / "config", "line 3", "bad YAML"}));
  EXPECT_THAT(refusal("{}\n,\n"), says({"line 2", "stray"}));
  EXPECT_THAT(refusal("a: &a [*a]"), says({"aliases never end"}));
  EXPECT_THAT(refusal(config() + "---\n" + config()), says({"second document"}));
  EXPECT_THAT(refusal(config() + "kind: Config"), says({"\"kind\" appears twice"}));
  EXPECT_THAT(refusal(config("{as: admin}")), says({"user \"me\"", "as is not supported"}));
  EXPECT_THAT(refusal(config("{client-key-data: '!'}")), says({"client-key-data", "Base64"}));
  EXPECT_THAT(refusal(config("{}", "certificate-authority: ca.crt")), says({folder_ / "ca.crt"}));
  EXPECT_THAT(refusal(config("{}", "proxy-url: socks5://127.0.0.1")), says({"proxy-url"}));
}

TEST_F(KubeconfigTest, RefusesATokenThatWouldBreakItsHeader) {
  write_file(folder_ / "token", "abc\r\nOther: header\n");
  EXPECT_THAT(refusal(config("{tokenFile: token}")), says({folder_ / "token", "line break"}));
  EXPECT_THAT(refusal(config(R"({token: "abc\ndef"})")), says({"line break"}));
}

TEST_F(KubeconfigTest, RefusesACertificateThatIsDamaged) {
  const ClusterAccess access =
      load(config("{}", std::string("certificate-authority-data: ") + kPemInBase64));
  EXPECT_THAT(thrown<ConfigError>([&] { connect(access); }), says({"certificate or key"}));
}

TEST_F(KubeconfigTest, APluginGetsItsArgumentsItsVariablesAndTheCluster) {
  const Login login = log_in(load(with_plugin(
      R"(printf '%s|' "$@" "$ROLE" >given; printf %s "$KUBERNETES_EXEC_INFO" >info
         echo '{"apiVersion": "v1", "kind": "ExecCredential",
                "status": {"clientCertificateData": "c", "clientKeyData": "k"}}')",
      ", args: ['a b', '$HOME', 1], env: [{name: ROLE, value: x}], provideClusterInfo: true")));
  EXPECT_EQ(read_file(folder_ / "given"), "a b|$HOME|1|x|");
  EXPECT_EQ(text_at(Json::parse(read_file(folder_ / "info")), {"spec", "cluster", "server"}),
            "https://127.0.0.1:6443");
  EXPECT_EQ(login.options.certificate + login.options.key, "ck");
}

TEST_F(KubeconfigTest, APluginRunsAgainWhenItsTokenIsRefused) {
  const auto tokens = log_in(load(with_counting_plugin("2999-01-01T00:00:00Z"))).tokens;
  EXPECT_EQ(tokens->token() + tokens->token(), "11");
  tokens->invalidate();
  EXPECT_EQ(tokens->token() + tokens->token(), "22");
}

TEST_F(KubeconfigTest, APluginRunsAgainWhenItsTokenHasExpired) {
  EXPECT_EQ(log_in(load(with_counting_plugin("2001-01-01T00:00:00Z"))).tokens->token(), "2");
}

TEST_F(KubeconfigTest, APluginsFailureIsNamedWithoutWhatItPrinted) {
  EXPECT_THAT(refusal(with_plugin("exit 3")), says({"bin/plugin", "code 3"}));
  EXPECT_THAT(refusal(with_plugin("echo sesame")),
              testing::AllOf(says({"no ExecCredential"}), testing::Not(says({"sesame"}))));
  EXPECT_THAT(refusal(config("{exec: {apiVersion: v1, command: no-such, installHint: get it}}")),
              says({"cannot run no-such", "get it"}));
}

TEST_F(KubeconfigTest, AllOfAnAccessReachesADriverInClientMode) {
  const ClientFile given{"job", "10.0.0.7", "sesame", "manifest",
                         load(with_plugin("", ", args: [a], provideClusterInfo: true"))};
  const ClientFile read = ClientFile::parse(given.to_text());
  EXPECT_EQ(read.job_file + read.host + read.secret + read.manifest, "job10.0.0.7sesamemanifest");
  EXPECT_EQ(read.access.plugin.cluster["server"], read.access.url);
  EXPECT_THAT(read.access.plugin.command, testing::ElementsAre(folder_ / "bin/plugin", "a"));
}

}  // namespace
}  // namespace iskra::detail::kube
