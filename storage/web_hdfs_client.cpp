#include "storage/web_hdfs_client.h"

#include <fmt/core.h>
#include <iskra/text.h>

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/http_client.h"
#include "core/quote.h"
#include "core/variables.h"
#include "storage/address.h"
#include "storage/remote_file_system.h"
#include "storage/retries.h"

namespace iskra::detail {
namespace {

constexpr int kRedirect = 307;
constexpr int kUnauthorized = 401;
constexpr int kTooManyRequests = 429;
constexpr int kServerErrors = 500;
constexpr std::chrono::minutes kTimeout{1};

// An hdfs:// path has the port of Hadoop's own protocol, which says nothing of WebHDFS.
std::string name_node_of(const Address& address) {
  const bool secure = address.scheme == "swebhdfs";
  const std::size_t colon = address.authority.find(':');
  std::string port = environment_variable("ISKRA_WEBHDFS_PORT");
  if (address.scheme != "hdfs" && colon != std::string::npos)
    port = address.authority.substr(colon + 1);
  if (port.empty()) port = secure ? "9871" : "9870";
  return fmt::format("{}://{}:{}", secure ? "https" : "http", address.authority.substr(0, colon),
                     port);
}

std::string target_of(const HdfsCall& call, const Address& address) {
  std::string target = "/webhdfs/v1";
  for (const std::string_view name : split(address.path, '/')) {
    if (!name.empty()) target += "/" + url_encode(std::string(name));
  }
  target += fmt::format("{}?op={}{}", address.path.empty() ? "/" : "", call.operation, call.query);
  if (const std::string token = environment_variable("ISKRA_WEBHDFS_TOKEN"); !token.empty()) {
    return target + "&delegation=" + url_encode(token);
  }
  const std::string user = environment_variable("HADOOP_USER_NAME");
  return user.empty() ? target : target + "&user.name=" + url_encode(user);
}

HttpClient& client_for(const std::string& origin) {
  static auto* const kMutex = new std::mutex;
  static auto* const kClients = new std::map<std::string, std::unique_ptr<HttpClient>>;
  const std::lock_guard lock(*kMutex);
  std::unique_ptr<HttpClient>& client = (*kClients)[origin];
  if (!client) client = make_http_client(origin, "");
  return *client;
}

HttpResponse send(const std::string& what, const std::string& origin, const HttpRequest& request) {
  try {
    return client_for(origin).send(request);
  } catch (const IoError& error) {
    throw HdfsHiccup(fmt::format("{}: {}", what, without_secrets(error.what())));
  }
}

// Returns if the answer says that there is no such file.
void throw_refusal(const std::string& what, const HttpResponse& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  const auto text = [&](const char* key) {
    const nlohmann::json::json_pointer place(std::string("/RemoteException/") + key);
    return body.contains(place) && body[place].is_string() ? body[place].get<std::string>() : "";
  };
  const std::string exception = text("exception");
  if (exception == "FileNotFoundException") return;
  std::string message = fmt::format("{}: HTTP {}", what, response.status);
  if (!exception.empty())
    message += fmt::format(", {} {}", exception, quote(without_secrets(text("message"))));
  if (response.status == kUnauthorized) message += "; set HADOOP_USER_NAME or ISKRA_WEBHDFS_TOKEN";
  if (response.status == kTooManyRequests || response.status >= kServerErrors ||
      exception == "RetriableException" || exception == "StandbyException" ||
      exception == "SafeModeException" || exception == "RecoveryInProgressException") {
    throw HdfsHiccup(message);
  }
  throw IoError(message);
}

}  // namespace

std::optional<std::string> call_once(const HdfsCall& call) {
  const Address address(call.url);
  const std::string what = fmt::format("{} of {} failed", call.operation, call.url);
  const std::string name_node = name_node_of(address);
  HttpRequest request{
      .method = call.method, .target = target_of(call, address), .timeout = kTimeout};
  HttpResponse response = send(what, name_node, request);
  if (response.status == kRedirect) {
    // The address holds the token, so it is neither shown nor followed out of TLS.
    const std::string location = response.location;
    const std::size_t path = location.find('/', std::string_view("https://").size());
    const bool plain = location.starts_with("http://") && name_node.starts_with("http://");
    if (path == std::string::npos || !(plain || location.starts_with("https://"))) {
      throw IoError(what + ": the NameNode redirects to an address that is malformed or not TLS");
    }
    request.target = location.substr(path);
    request.body = call.data.value_or("");
    if (call.data) request.headers["Content-Type"] = "application/octet-stream";
    response = send(what, location.substr(0, path), request);
  } else if (call.data && response.status / 100 == 2) {
    throw IoError(what + ": the NameNode named no DataNode");
  }
  if (response.status / 100 == 2) return std::move(response.body);
  throw_refusal(what, response);
  return std::nullopt;
}

void with_retries(const std::function<void(bool again)>& attempt) {
  const int attempts = store_attempts();
  for (int failures = 0;;) {
    try {
      return attempt(failures > 0);
    } catch (const HdfsHiccup&) {
      if (++failures == attempts) throw;
    }
    throw_if_interrupted();
    std::this_thread::sleep_for(back_off(failures));
  }
}

}  // namespace iskra::detail
