// Words a store's failures for the user, and redacts credentials from what the store has said.
#include "storage/fs/remote/store_error.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "core/os/environment.h"
#include "storage/fs/remote/credentials.h"

namespace iskra::detail {
namespace {

// The words that advice uses for one kind of store: what the user should check for each cause of
// failure, and what that store calls a bucket.
struct Variables {
  const char* credentials;
  const char* endpoint;
  const char* authority = "SSL_CERT_FILE";
  const char* bucket = "bucket";
};

Variables variables_of(const std::string& scheme) {
  if (scheme.starts_with("s3")) {
    return {"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the role",
            "AWS_ENDPOINT_URL, AWS_REGION and HTTPS_PROXY", "AWS_CA_BUNDLE or SSL_CERT_FILE"};
  }
  if (scheme.starts_with("abfs")) {
    return {"AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN, or the identity",
            "the account's name, AZURE_STORAGE_ENDPOINT and HTTPS_PROXY", "SSL_CERT_FILE",
            "container"};
  }
  if (scheme == "gs") {
    return {"GOOGLE_APPLICATION_CREDENTIALS, or the identity",
            "ISKRA_GCS_ENDPOINT and HTTPS_PROXY"};
  }
  return {"HADOOP_USER_NAME or ISKRA_WEBHDFS_TOKEN", "the host, and ISKRA_WEBHDFS_PORT"};
}

// A server may quote only the signature of an Azure shared access token, and may percent-decode it.
// Redacting the whole token would miss both forms.
void redact_signature(std::string& message) {
  const std::string token = credential_in("AZURE_STORAGE_SAS_TOKEN");
  std::smatch found;
  if (!std::regex_search(token, found, std::regex("sig=([^&]+)"))) return;
  std::string signature = found[1];
  redact(message, signature);
  for (const auto& [escape, plain] : {std::pair{"%2B", "+"}, {"%2F", "/"}, {"%3D", "="}}) {
    signature = std::regex_replace(signature, std::regex(escape, std::regex::icase), plain);
  }
  redact(message, signature);
}

}  // namespace

StoreError::Cause StoreError::cause_of_status(int status) {
  constexpr int kUnauthorized = 401;
  constexpr int kForbidden = 403;
  constexpr int kTimeout = 408;
  constexpr int kTooManyRequests = 429;
  constexpr int kNotImplemented = 501;
  if (status == kUnauthorized || status == kForbidden) return Cause::kRefused;
  const bool is_servers_fault = status / 100 == 5 && status != kNotImplemented;
  return is_servers_fault || status == kTimeout || status == kTooManyRequests ? Cause::kBusy
                                                                              : Cause::kOther;
}

StoreError StoreError::explained(const std::string& action, const std::string& scheme) const {
  const Variables names = variables_of(scheme);
  std::string text = without_secrets(what());
  switch (cause_) {
    case Cause::kBusy:
      text = fmt::format("the store stays busy or failing ({})", text);
      break;
    case Cause::kUnreachable:
      text = fmt::format("the store does not answer ({}); check {}", text, names.endpoint);
      break;
    case Cause::kUntrusted:
      text = fmt::format("the store's certificate is not trusted ({}); name its authority in {}",
                         text, names.authority);
      break;
    case Cause::kRefused:
      text = fmt::format("the credentials were refused or not found ({}); check {}", text,
                         names.credentials);
      break;
    case Cause::kNoBucket:
      text = fmt::format("the {} {} does not exist; check its name, and {}", names.bucket, text,
                         names.endpoint);
      break;
    case Cause::kNoObject:
    case Cause::kOther:
      break;
  }
  return {cause_, fmt::format("cannot {}: {}", action, text)};
}

void redact(std::string& message, std::string_view secret) {
  constexpr std::string_view kMark = "***";
  for (std::size_t at = 0; !secret.empty() && (at = message.find(secret, at)) != std::string::npos;
       at += kMark.size()) {
    message.replace(at, secret.size(), kMark);
  }
}

std::string without_secrets(std::string message) {
  for (const char* name : kSecretVariables) redact(message, credential_in(name));
  for (const char* name : {"HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy"}) {
    const std::string proxy = environment_variable(name);
    if (const std::size_t at = proxy.rfind('@'); at != std::string::npos) {
      redact(message, proxy.substr(0, at));
    }
  }
  redact_signature(message);

  // SplitPolicy the message also protects the thread's stack, since std::regex recurses for each
  // character.
  constexpr std::size_t kLongest = 1500;
  if (message.size() > kLongest) message.replace(kLongest, std::string::npos, "...");
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');

  static const std::regex kQuery(R"(\?[\w.-]+=[^ "'<>]*)");
  static const std::regex kPassword(R"(://[^ /@]*@)");
  static const std::regex kNamed(
      R"(((?:secret|token|assertion|signature|credential|\bsig|delegation)(?:=|\\?["']: ?\\?["']))"
      R"(|-token: ?|\bbearer |\bsharedkey )[^ "'<>&,]+)",
      std::regex::icase);
  // The tokens that the clients fetch: JSON web tokens, and Google's.
  static const std::regex kToken(R"((?:eyJ|ya29\.)[\w.=-]{8,})");
  message = std::regex_replace(message, kQuery, "");
  message = std::regex_replace(message, kPassword, "://");
  message = std::regex_replace(message, kNamed, "$1***");
  return std::regex_replace(message, kToken, "***");
}

}  // namespace iskra::detail
