// Sends a WebHDFS call to the NameNode, follows its redirect to a DataNode, and turns Hadoop's
// exceptions into StoreErrors.
#include "storage/fs/remote/web_hdfs_client.h"

#include <fmt/core.h>
#include <iskra/text.h>

#include <nlohmann/json.hpp>

#include "core/net/http_client.h"
#include "core/os/environment.h"
#include "storage/fs/address.h"
#include "storage/fs/remote/credentials.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail {
namespace {

using Cause = StoreError::Cause;

constexpr int kRedirect = 307;

// The origin of the NameNode's HTTP server. The port in an hdfs:// path is that of Hadoop's RPC
// protocol, and is ignored.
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
  if (const std::string token = credential_in("ISKRA_WEBHDFS_TOKEN"); !token.empty()) {
    return target + "&delegation=" + url_encode(token);
  }
  const std::string user = environment_variable("HADOOP_USER_NAME");
  return user.empty() ? target : target + "&user.name=" + url_encode(user);
}

// Hadoop answers 403 for every IOException, so only the exception's name tells the cause.
Cause cause_of(int status, const std::string& exception) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find(names, exception) != names.end();
  };
  if (exception == "FileNotFoundException") return Cause::kNoObject;
  if (is_one_of({"RetriableException", "StandbyException", "SafeModeException",
                 "RecoveryInProgressException", "AlreadyBeingCreatedException"})) {
    return Cause::kBusy;
  }
  if (is_one_of({"AccessControlException", "AuthorizationException", "InvalidToken",
                 "SecurityException"})) {
    return Cause::kRefused;
  }
  const Cause usual = StoreError::cause_of_status(status);
  return usual == Cause::kRefused && !exception.empty() ? Cause::kOther : usual;
}

// Returns the body of a successful answer, and throws StoreError for any other.
std::string accepted(RawHttpResponse answer) {
  if (answer.status / 100 == 2) return std::move(answer.body);
  const auto body = nlohmann::json::parse(answer.body, nullptr, false);
  const auto text = [&](const char* key) {
    const nlohmann::json::json_pointer place(std::string("/RemoteException/") + key);
    return body.contains(place) && body[place].is_string() ? body[place].get<std::string>() : "";
  };
  const std::string exception = text("exception");
  std::string message = fmt::format("HTTP {}", answer.status);
  if (!exception.empty()) {
    // A stack trace follows the first line.
    message += fmt::format(", {}: {}", exception, text("message"));
    message = message.substr(0, message.find('\n'));
  }
  throw StoreError(cause_of(answer.status, exception), message);
}

}  // namespace

HdfsRequest::HdfsRequest(HdfsCall call)
    : call_(std::move(call)),
      name_node_{name_node_of(Address(call_.url)), target_of(call_, Address(call_.url))},
      wait_(fmt::format("{} {}", call_.verb, call_.url)) {}

std::optional<std::string> HdfsRequest::run() try {
  std::string body;
  retrying([&] {
    RawHttpResponse answer = ask_name_node();
    if (answer.status == kRedirect || call_.data) {
      begin_at_data_node(answer, call_.data.value_or("").size());
      connection_->write(call_.data.value_or(""));
      answer = connection_->finish();
    }
    body = accepted(std::move(answer));
  });
  return body;
} catch (const StoreError& error) {
  if (error.cause() != Cause::kNoObject || call_.data) throw;
  return std::nullopt;
}

void HdfsRequest::stream(std::string_view piece) {
  if (!is_streaming_) retrying([&] { begin_at_data_node(ask_name_node(), std::nullopt); });
  is_streaming_ = true;
  wait_.begin();
  explaining([&] {
    if (!connection_->write(piece)) accepted(connection_->finish());
  });
}

void HdfsRequest::end_stream() {
  wait_.begin();
  wait_.let_file_land();
  explaining([&] { accepted(connection_->finish()); });
}

void HdfsRequest::retrying(const std::function<void()>& attempt) {
  wait_.begin();
  explaining([&] {
    with_retries(limits_, attempt, [&](std::chrono::milliseconds pause) {
      wait_.pause(pause);
      wait_.note_progress();
    });
  });
}

// Runs `work`, and rewords its StoreError for the user.
void HdfsRequest::explaining(const std::function<void()>& work) const {
  try {
    work();
  } catch (const StoreError& error) {
    throw error.explained(wait_.action(), "hdfs");
  }
}

void HdfsRequest::begin(const Location& location, std::optional<std::size_t> length) {
  connection_.emplace(location.origin, [this](bool has_moved) { on_wait(has_moved); });
  connection_->begin(call_.method, location.target, length);
}

void HdfsRequest::begin_at_data_node(const RawHttpResponse& redirect,
                                     std::optional<std::size_t> length) {
  // A DataNode creates a file, with the folders above it, whenever it gets round to the request.
  if (call_.operation == std::string_view("CREATE")) wait_.let_file_land();
  begin(data_node_of(redirect), length);
}

RawHttpResponse HdfsRequest::ask_name_node() {
  begin(name_node_, 0);
  return connection_->finish();
}

// Where the NameNode's redirect leads. Its URL holds the delegation token, so no error quotes it,
// and a redirect from https to http is refused.
HdfsRequest::Location HdfsRequest::data_node_of(const RawHttpResponse& answer) const {
  if (answer.status != kRedirect) {
    accepted(answer);
    throw StoreError(Cause::kOther, "the NameNode named no DataNode");
  }
  const std::string& url = answer.location;
  const std::size_t path = url.find('/', std::string_view("https://").size());
  const bool plain = url.starts_with("http://") && name_node_.origin.starts_with("http://");
  if (path == std::string::npos || !(plain || url.starts_with("https://"))) {
    throw StoreError(Cause::kOther,
                     "the NameNode redirects to an address that is malformed or not TLS");
  }
  // The NameNode leaves a + in the path as it is, and some DataNodes read that as a space.
  std::string target = url.substr(path);
  for (std::size_t at = 0; (at = target.find('+', at)) < target.find('?');) {
    target.replace(at, 1, "%2B");
  }
  return {url.substr(0, path), target};
}

void HdfsRequest::on_wait(bool has_moved) {
  wait_.check();
  if (has_moved) wait_.note_progress();
  // A streamed upload cannot be retried, so it may stall for the request's whole time limit.
  if (wait_.silence() >= (is_streaming_ ? limits_.total : limits_.stall()) ||
      wait_.waited() >= limits_.total + limits_.stall()) {
    throw StoreError(Cause::kUnreachable, "the request timed out");
  }
}

}  // namespace iskra::detail
