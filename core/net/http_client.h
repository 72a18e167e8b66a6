// The seam between Iskra and its HTTP library, whose types appear in no header.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace iskra::detail {

struct HttpRequest {
  std::string method;
  std::string target;  // The path and the query, percent-encoded.
  std::map<std::string, std::string> headers;
  std::string body;
  std::chrono::milliseconds timeout = std::chrono::seconds(10);  // For the whole exchange.
  std::stop_token stop;

  // If set, gets the body of a 200 piece by piece as it arrives, on the caller's thread.
  std::function<void(std::string_view)> on_data;
};

struct HttpResponse {
  int status = 0;
  std::string body;
  std::chrono::seconds retry_after{0};
  std::string location;  // Where a redirect points. The client does not follow redirects.
};

// Talks to one server. Any number of threads may send at once.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  // Throws IoError if the response does not arrive whole and in time, or the request is stopped.
  virtual HttpResponse send(const HttpRequest& request) = 0;
};

// What a kubeconfig can say about a connection, beyond its address. Certificates and keys are PEM.
struct HttpOptions {
  std::string authorities;  // The trusted CAs. If there are any, the system's are not trusted.
  std::string certificate;  // The client's, followed by its chain.
  std::string key;
  std::string server_name;  // What the server's certificate must name, if not the address's host.
  std::string proxy_url;    // Without one, the environment chooses.
  bool insecure = false;    // Accepts any certificate from the server.
};

// Makes a client for the server at `url`. An https server's certificate must be signed by an
// authority in `ca_file` or in the options, or if neither has any, by one of the system's. Throws
// ConfigError for an address, a certificate or a key that cannot be used.
std::unique_ptr<HttpClient> make_http_client(const std::string& url, const std::string& ca_file,
                                             const HttpOptions& options = {});

// Percent-encodes a value of a query.
std::string url_encode(const std::string& text);

}  // namespace iskra::detail
