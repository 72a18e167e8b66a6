// Merges kubeconfig files, and checks the cluster and the user of the chosen context.
#include "kube/login/kubeconfig.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/base/quote.h"
#include "core/base/strings.h"
#include "iskra/text.h"
#include "kube/login/yaml.h"

namespace iskra::detail::kube {
namespace {

namespace fs = std::filesystem;

// A cluster, a user or a context of a kubeconfig, or a part of one. It remembers its title and its
// file, so that each error can say where the mistake is.
class Entry {
 public:
  Entry(Json body, std::string title, fs::path file)
      : body_(std::move(body)), title_(std::move(title)), file_(std::move(file)) {
    if (!body_.is_object() && !body_.is_null()) fail("expected keys and values");
  }

  [[noreturn]] void fail(const std::string& problem) const {
    throw ConfigError(fmt::format("{}: {}: {}", file_.string(), title_, problem));
  }

  [[nodiscard]] bool has(const char* key) const {
    const Json& value = field(body_, {key});
    return !value.empty() && value != "";
  }

  [[nodiscard]] std::string text(const char* key) const {
    if (field(body_, {key}).is_structured()) fail(fmt::format("{} must be text", key));
    return text_at(body_, {key});
  }

  [[nodiscard]] std::string required(const char* key) const {
    if (!has(key)) fail(fmt::format("{} is missing", key));
    return text(key);
  }

  [[nodiscard]] bool flag(const char* key) const {
    bool value = false;
    if (has(key) && !YAML::convert<bool>::decode(YAML::Node(text(key)), value)) {
      fail(fmt::format("{} must be true or false, not {}", key, quote(text(key))));
    }
    return value;
  }

  [[nodiscard]] const Json& list(const char* key) const {
    const Json& value = field(body_, {key});
    if (!value.is_array() && !value.is_null()) fail(fmt::format("{} must be a list", key));
    return value;
  }

  [[nodiscard]] Entry part(const char* key) const { return within(field(body_, {key})); }
  [[nodiscard]] Entry within(const Json& part) const { return {part, title_, file_}; }

  // Returns the value of `key` as an absolute path. A relative path starts at the folder of the
  // kubeconfig that holds it.
  [[nodiscard]] std::string path(const char* key) const {
    return has(key) ? fs::absolute(file_.parent_path() / text(key)).string() : "";
  }

  // Returns the PEM text that the field KEY-data holds in Base64, or else that of the file which
  // the field KEY names. Returns an empty string if neither field is set.
  [[nodiscard]] std::string pem(const char* key) const {
    const std::string data_key = std::string(key) + "-data";
    const bool embedded = has(data_key.c_str());
    if (!embedded && !has(key)) return "";
    const std::string bytes =
        embedded ? from_base64(text(data_key.c_str())).value_or("") : read_mounted_file(path(key));
    if (bytes.find("-----BEGIN ") == std::string::npos) {
      fail(embedded ? data_key + " is not PEM in Base64" : path(key) + " is not a PEM file");
    }
    return bytes + "\n";
  }

 private:
  Json body_;
  std::string title_;
  fs::path file_;
};

// Spells a server's URL in one way, so that two can be compared: with its scheme and its port, with
// its host in lower case, and without a slash at its end.
std::string canonical_url(std::string url) {
  if (url.find("://") == std::string::npos) url.insert(0, "https://");
  const std::size_t host = url.find("://") + 3;
  const std::size_t path = std::min(url.find('/', host), url.size());
  std::string result = lower_case(url.substr(0, path));
  const std::size_t mark = result.find_last_of(":]");
  if (mark < host || result[mark] == ']') result += result.starts_with("http:") ? ":80" : ":443";
  result += url.substr(path);
  while (result.ends_with('/')) result.pop_back();
  return result;
}

// Several kubeconfig files, merged as kubectl does it: the first file that defines a name supplies
// that whole entry, and later files add nothing to it.
class MergedConfig {
 public:
  void add(const std::string& file) {
    const Entry whole(read_yaml(file, Scalars::kText), "not a kubeconfig", file);
    if (whole.has("kind") && whole.text("kind") != "Config") {
      whole.fail("its kind is " + quote(whole.text("kind")));
    }
    files_.push_back(file);
    if (current_.empty()) current_ = whole.text("current-context");
    for (const std::string kind : {"cluster", "context", "user"}) {
      std::set<std::string> seen;
      for (const Json& item : whole.list((kind + "s").c_str())) {
        const std::string name = whole.within(item).text("name");
        const Entry entry(field(item, {kind.c_str()}), kind + " " + quote(name), file);
        if (!seen.insert(name).second) entry.fail("it appears twice");
        entries_[kind].emplace(name, entry);
      }
    }
  }

  [[nodiscard]] bool empty() const { return entries_.empty() && current_.empty(); }

  const Entry& find(const std::string& kind, const std::string& name) {
    const auto& entries = entries_[kind];
    if (const auto found = entries.find(name); found != entries.end()) return found->second;
    std::vector<std::string> names;
    for (const auto& [known, entry] : entries) names.push_back(quote(known));
    throw ConfigError(fmt::format("no {} {} in {}, which has {}", kind, quote(name),
                                  fmt::join(files_, ":"),
                                  names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
  }

  const Entry& context(const std::string& chosen) {
    if (chosen.empty() && current_.empty()) {
      throw ConfigError(fmt::format("{} has no current-context; name one with --context",
                                    fmt::join(files_, ":")));
    }
    return find("context", chosen.empty() ? current_ : chosen);
  }

  // Returns the context to use for the cluster at `server`: the chosen one, which must be of that
  // cluster, or else the current one if it is, or else the only one that is.
  const Entry& context_at(const std::string& server, const std::string& chosen) {
    std::vector<std::string> names;
    for (const auto& [name, entry] : entries_["context"]) {
      const auto cluster = entries_["cluster"].find(entry.text("cluster"));
      if (cluster != entries_["cluster"].end() &&
          canonical_url(cluster->second.text("server")) == canonical_url(server)) {
        names.push_back(name);
      }
    }
    const std::string& wanted = chosen.empty() ? current_ : chosen;
    if (std::ranges::count(names, wanted) != 0) return find("context", wanted);
    if (chosen.empty() && names.size() == 1) return find("context", names.front());
    if (names.empty()) {
      throw ConfigError(fmt::format(
          "no context of the kubeconfig {} has the cluster {}, and Iskra sends credentials to no "
          "other; add it there, or write --master k8s for the current one",
          fmt::join(files_, ":"), quote(server)));
    }
    throw ConfigError(fmt::format("for the cluster {}, --context must name one of: {}",
                                  quote(server), fmt::join(names, ", ")));
  }

 private:
  std::vector<std::string> files_;
  std::string current_;
  std::map<std::string, std::map<std::string, Entry>> entries_;
};

void read_cluster(const Entry& cluster, ClusterAccess& access) {
  access.url = cluster.required("server");
  if (access.url.find("://") == std::string::npos) access.url.insert(0, "https://");
  while (access.url.ends_with('/')) access.url.pop_back();
  HttpOptions& options = access.options;
  options.authorities = cluster.pem("certificate-authority");
  options.server_name = cluster.text("tls-server-name");
  options.insecure = cluster.flag("insecure-skip-tls-verify");
  if (options.insecure && !options.authorities.empty()) {
    cluster.fail("it has both a certificate authority and insecure-skip-tls-verify");
  }
  options.proxy_url = cluster.text("proxy-url");
  if (!options.proxy_url.empty() && (!options.proxy_url.starts_with("http://") ||
                                     options.proxy_url.find('@') != std::string::npos)) {
    cluster.fail("proxy-url must be http://HOST:PORT; Iskra supports no other proxy");
  }
}

// The `spec.cluster` of the ExecCredential that a plugin with provideClusterInfo receives.
Json cluster_info(const Entry& cluster, const ClusterAccess& access) {
  const HttpOptions& options = access.options;
  Json info = {{"server", access.url}, {"insecure-skip-tls-verify", options.insecure}};
  if (!options.server_name.empty()) info["tls-server-name"] = options.server_name;
  if (!options.proxy_url.empty()) info["proxy-url"] = options.proxy_url;
  if (const std::string& pem = options.authorities; !pem.empty()) {
    info["certificate-authority-data"] = to_base64(pem);
  }
  for (const Json& extension : cluster.list("extensions")) {
    if (text_at(extension, {"name"}) == "client.authentication.k8s.io/exec") {
      info["config"] = field(extension, {"extension"});
    }
  }
  return info;
}

ExecPlugin read_plugin(const Entry& exec) {
  const bool on_path = exec.required("command").find('/') == std::string::npos;
  ExecPlugin plugin{.command = {on_path ? exec.text("command") : exec.path("command")},
                    .api_version = exec.required("apiVersion"),
                    .interactive_mode = exec.text("interactiveMode"),
                    .install_hint = exec.text("installHint")};
  for (const Json& argument : exec.list("args")) {
    if (argument.is_structured()) exec.fail("each of args must be text");
    plugin.command.push_back(text_at(argument, {}));
  }
  for (const Json& item : exec.list("env")) {
    const Entry variable = exec.within(item);
    plugin.environment[variable.required("name")] = variable.text("value");
  }
  return plugin;
}

void read_user(const Entry& user, const Entry& cluster, ClusterAccess& access) {
  // These fields are refused, because ignoring them would act as another user than was meant.
  for (const char* key : {"auth-provider", "username", "as", "as-uid", "as-groups"}) {
    if (user.has(key)) {
      user.fail(fmt::format("{} is not supported; use a certificate, a token or exec", key));
    }
  }
  access.options.certificate = user.pem("client-certificate");
  access.options.key = user.pem("client-key");
  if (access.options.certificate.empty() != access.options.key.empty()) {
    user.fail("a client certificate and a client key go together");
  }
  access.token_file = user.path("tokenFile");
  access.token = user.text("token");
  access.token.erase(access.token.find_last_not_of(" \t\r\n") + 1);
  if (!user.has("exec")) return;
  access.plugin = read_plugin(user.part("exec"));
  if (user.part("exec").flag("provideClusterInfo")) {
    access.plugin.cluster = cluster_info(cluster, access);
  }
}

std::vector<std::string> usual_files() {
  const std::string listed = environment_variable("KUBECONFIG");
  if (listed.empty()) return {environment_variable("HOME") + "/.kube/config"};
  std::vector<std::string> files;
  for (const std::string_view file : split(listed, ':')) {
    if (!file.empty()) files.emplace_back(file);
  }
  return files;
}

ClusterAccess access_of_this_pod() {
  const Credentials own = in_cluster_credentials();
  return {.url = own.url,
          .name_space = own.own_namespace,
          .options = {.authorities = read_mounted_file(own.ca_file) + "\n"},
          .token_file = fs::path(own.ca_file).replace_filename("token")};
}

// Whether `server` is empty, or one of the names that a pod has for its own cluster's API server.
bool is_own_cluster(const std::string& server) {
  const auto is_named = [&](const std::string& url) {
    return canonical_url(url) == canonical_url(server);
  };
  return server.empty() || is_named("kubernetes.default") || is_named("kubernetes.default.svc") ||
         is_named("kubernetes.default.svc.cluster.local") || is_named(in_cluster_credentials().url);
}

}  // namespace

ClusterAccess load_kubeconfig(const std::string& file, const std::string& context_name,
                              const std::string& server) {
  // Such a URL is not quoted, since it may hold a password.
  if (server.find('@') != std::string::npos) {
    throw ConfigError(
        "the URL of a k8s:// master takes no user; the kubeconfig has the credentials");
  }
  const std::vector<std::string> files = file.empty() ? usual_files() : std::vector{file};
  MergedConfig config;
  for (const std::string& each : files) {
    // A default file that is missing is skipped. One whose existence cannot be checked is read
    // anyway, so that the user sees the error.
    std::error_code error;
    if (!file.empty() || fs::exists(each, error) || error) config.add(each);
  }
  if (config.empty()) {
    const bool in_pod = !environment_variable("KUBERNETES_SERVICE_HOST").empty();
    if (in_pod && file.empty() && context_name.empty() && is_own_cluster(server)) {
      return access_of_this_pod();
    }
    throw ConfigError(fmt::format("found no cluster in {}; set KUBECONFIG or pass --kubeconfig",
                                  fmt::join(files, ":")));
  }
  const Entry& context =
      server.empty() ? config.context(context_name) : config.context_at(server, context_name);
  const Entry& cluster = config.find("cluster", context.required("cluster"));
  ClusterAccess access;
  access.name_space = context.has("namespace") ? context.text("namespace") : "default";
  read_cluster(cluster, access);
  // Like kubectl, this sends no credentials over a connection that is not encrypted.
  if (context.has("user") && access.url.starts_with("https://")) {
    read_user(config.find("user", context.text("user")), cluster, access);
  }
  return access;
}

}  // namespace iskra::detail::kube
