// Runs credential plugins by the protocol of client.authentication.k8s.io, and converts a
// ClientFile to and from JSON.
#include "kube/login/access.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <mutex>

#include "core/base/quote.h"
#include "core/os/process.h"
#include "kube/time.h"

namespace iskra::detail {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HttpOptions, authorities, certificate, key,
                                                server_name, proxy_url, insecure)
}  // namespace iskra::detail

namespace iskra::detail::kube {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ExecPlugin, command, environment, api_version,
                                                interactive_mode, install_hint, cluster)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ClusterAccess, url, name_space, options, token_file,
                                                token, plugin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClientFile, job_file, host, secret, manifest, access)

namespace {

Captured run(const ExecPlugin& plugin) {
  const std::string& name = plugin.command.at(0);
  const bool interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) != 0;
  if (plugin.interactive_mode == "Always" && !interactive) {
    throw ConfigError(fmt::format("the credential plugin {} needs a terminal", quote(name)));
  }
  Json info = {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = interactive;
  if (!plugin.cluster.is_null()) info["spec"]["cluster"] = plugin.cluster;
  Spawn request{name, plugin.command, plugin.environment};
  request.environment["KUBERNETES_EXEC_INFO"] = to_text(info);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!interactive) request.descriptors[STDIN_FILENO] = nothing.get();
  try {
    return capture(request);
  } catch (const IoError& error) {
    throw ConfigError(fmt::format("the kubeconfig's credential plugin: {}{}{}", error.what(),
                                  plugin.install_hint.empty() ? "" : "; ", plugin.install_hint));
  }
}

// Runs the plugin, and returns the `status` of its ExecCredential. The plugin's output is secret,
// so no error message repeats it.
Json status_from(const ExecPlugin& plugin) {
  const Captured result = run(plugin);
  const auto fail = [&](const std::string& how) {
    return ConfigError(fmt::format("the credential plugin {} {}", quote(plugin.command[0]), how));
  };
  if (result.code != 0) throw fail(fmt::format("exited with code {}", result.code));
  const Json credential = parse_or_discard(result.output);
  if (text_at(credential, {"kind"}) != "ExecCredential") throw fail("printed no ExecCredential");
  if (const auto version = text_at(credential, {"apiVersion"}); version != plugin.api_version) {
    throw fail(fmt::format("answered in {}, and the kubeconfig asks for {}", quote(version),
                           quote(plugin.api_version)));
  }
  const Json& status = field(credential, {"status"});
  if (text_at(status, {"token"}).empty() && text_at(status, {"clientCertificateData"}).empty()) {
    throw fail("gave neither a token nor a certificate");
  }
  return status;
}

// Caches a credential plugin's token, and runs the plugin again when the token has expired.
class PluginToken final : public TokenSource {
 public:
  PluginToken(ExecPlugin plugin, const Json& status) : plugin_(std::move(plugin)) { take(status); }

  std::string token() override {
    const std::lock_guard lock(mutex_);
    if (current_time() >= expiry_) take(status_from(plugin_));
    return token_;
  }

  void invalidate() override {
    const std::lock_guard lock(mutex_);
    expiry_ = {};
  }

 private:
  void take(const Json& status) {
    token_ = checked_token(text_at(status, {"token"}), "the credential plugin");
    // A token without an expiration time is used until the server refuses it.
    const Time expiry = parse_time(text_at(status, {"expirationTimestamp"}));
    expiry_ = expiry == Time() ? Time::max() : expiry;
  }

  const ExecPlugin plugin_;
  std::mutex mutex_;
  std::string token_;
  Time expiry_;
};

}  // namespace

ClientFile ClientFile::parse(std::string_view text) try {
  return parse_json(text).get<ClientFile>();
} catch (const Json::exception& error) {
  // Only the error's id is shown, because the JSON library's message may quote a secret.
  throw ConfigError(fmt::format(
      "cannot read what `iskra submit` gave this program (JSON error {}); use one release for both",
      error.id));
}

std::string ClientFile::to_text() const { return kube::to_text(*this); }

Login log_in(const ClusterAccess& access) {
  HttpOptions options = access.options;
  std::shared_ptr<TokenSource> tokens =
      std::make_shared<FixedToken>(checked_token(access.token, "the kubeconfig"));
  if (!access.token_file.empty()) {
    tokens = std::make_shared<TokenFile>(access.token_file);
  } else if (access.token.empty() && !access.plugin.command.empty()) {
    const Json status = status_from(access.plugin);
    if (options.certificate.empty()) {
      options.certificate = text_at(status, {"clientCertificateData"});
      options.key = text_at(status, {"clientKeyData"});
    }
    tokens = std::make_shared<PluginToken>(access.plugin, status);
  }
  return {options, tokens};
}

ApiClient connect(const ClusterAccess& access) {
  const Login login = log_in(access);
  return {make_http_client(access.url, "", login.options), login.tokens};
}

}  // namespace iskra::detail::kube
