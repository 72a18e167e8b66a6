// Implements HttpClient with cpprestsdk. No other file includes that library, so that it can be
// replaced.

#include <utility>  // Before Asio, which in Boost 1.74 forgets to include it.

#include <cpprest/http_client.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pplx/threadpool.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "core/base/system_authorities.h"
#include "core/net/http_client.h"
#include "core/net/https_context.h"
#include "core/net/proxy.h"
#include "core/net/url.h"
#include "core/os/environment.h"
#include "iskra/error.h"

namespace iskra::detail {
namespace {

namespace http = web::http;
using Clock = std::chrono::steady_clock;

// The pool only moves bytes, because callers wait on their own threads. Its default is 40.
constexpr std::size_t kPoolThreads = 2;
constexpr std::size_t kMaxPieceBytes = std::size_t{64} << 10U;

// Each request has its own deadline, so the library's idle timer must not come first.
constexpr std::chrono::hours kIdleTimeout{1};

// The pool's threads cannot be joined, and may still be closing a TLS connection when the process
// exits. So OpenSSL must not free its locks then, which it can be told only before its first use.
[[maybe_unused]] const int kOpenSslOutlivesMain =
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

void size_thread_pool() {
  try {
    crossplat::threadpool::initialize_with_threads(kPoolThreads);
  } catch (const std::runtime_error&) {
    return;  // An earlier client, or the user's own code, has started the pool.
  }
}

// cpprestsdk gives a URL's host to the resolver as it is written, brackets and all. Its parser also
// takes an IPv6 address without them, provided that a port follows.
web::uri resolvable(const Url& url) {
  return fmt::format("{}://{}:{}{}", url.scheme, url.host, url.port, url.path);
}

// Parses a proxy's URL. The error does not show the URL, which may hold a password.
web::web_proxy proxy_at(const std::string& text) {
  if (!text.starts_with("http://") || !web::uri::validate(text)) {
    throw ConfigError(
        "the proxy in HTTPS_PROXY or HTTP_PROXY must be http://[USER:PASSWORD@]HOST:PORT");
  }
  const Url url = Url::parse(text);
  web::web_proxy proxy(resolvable(url));
  if (const std::string& login = url.login; !login.empty()) {
    const std::size_t colon = std::min(login.find(':'), login.size());
    proxy.set_credentials(
        {login.substr(0, colon), login.substr(std::min(colon + 1, login.size()))});
  }
  return proxy;
}

http::client::http_client make_client(const std::string& address, const std::string& ca_file,
                                      const HttpOptions& options) {
  const Url url = Url::parse(address);
  http::client::http_client_config config;
  config.set_timeout(kIdleTimeout);
  config.set_max_redirects(0);
  config.set_validate_certificates(!options.insecure);
  const std::string proxy =
      options.proxy_url.empty() ? proxy_for(url.scheme, url.host, url.port) : options.proxy_url;
  if (!proxy.empty()) config.set_proxy(proxy_at(proxy));
  if (!options.authorities.empty() || !options.certificate.empty()) {
    // A bad certificate or key must throw here, and not later on a thread of the pool.
    boost::asio::ssl::context trial(boost::asio::ssl::context::tls_client);
    set_up_tls(trial, ca_file, options);
  }
  // cpprestsdk would look for the whole Host header, with its brackets, in the certificate.
  const std::string ipv6 = url.has_ipv6_host() && options.server_name.empty() ? url.host : "";
  config.set_tlsext_sni_enabled(ipv6.empty());
  config.set_ssl_context_callback([ca_file, options, ipv6](boost::asio::ssl::context& context) {
    set_up_tls(context, ca_file, options);
    if (!ipv6.empty()) require_certificate_for(context, ipv6);
  });
  // A proxy resolves the host itself, and needs the brackets.
  return {url.has_ipv6_host() && proxy.empty() ? resolvable(url) : web::uri(address), config};
}

// The Host header, or an empty string where the library's own is right.
std::string host_header(const Url& url, const HttpOptions& options) {
  return options.server_name.empty() && url.has_ipv6_host() ? url.authority() : options.server_name;
}

// One request and its response. Whatever is unfinished at its end is cancelled.
class Exchange {
 public:
  explicit Exchange(const HttpRequest& request)
      : request_(request), deadline_(Clock::now() + request.timeout) {}
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { cancellation_.cancel(); }

  HttpResponse run(http::client::http_client& client, const std::string& host) {
    http::http_request message(request_.method);
    message.set_request_uri(request_.target);
    // The body is passed as a vector, because the overload of set_body for a string reads it
    // through a stream buffer of another character type.
    const std::string& body = request_.body;
    if (!body.empty()) message.set_body(std::vector<unsigned char>(body.begin(), body.end()));
    for (const auto& [name, value] : request_.headers) message.headers()[name] = value;
    // cpprestsdk takes the name for TLS's SNI, and for verifying the certificate, from the Host
    // header.
    if (!host.empty()) message.headers()["Host"] = host;
    const http::http_response reply = await(client.request(message, cancellation_.get_token()));

    HttpResponse response{.status = reply.status_code()};
    if (int seconds = 0; reply.headers().match("Retry-After", seconds)) {
      response.retry_after = std::chrono::seconds(seconds);
    }
    reply.headers().match("Location", response.location);
    if (request_.on_data && response.status == http::status_codes::OK) {
      read_body(reply, request_.on_data);
    } else {
      read_body(reply, [&](std::string_view piece) { response.body += piece; });
    }
    return response;
  }

 private:
  // Passes the body to `sink` as it arrives. A read of several bytes would wait until all have
  // come, so this waits for one byte and then takes what is available.
  void read_body(const http::http_response& reply,
                 const std::function<void(std::string_view)>& sink) {
    auto body = reply.body().streambuf();
    std::vector<std::uint8_t> piece;
    while (await(body.getc()) != decltype(body)::traits::eof()) {
      piece.resize(std::clamp<std::size_t>(body.in_avail(), 1, kMaxPieceBytes));
      piece.resize(body.getn(piece.data(), piece.size()).get());
      sink(std::string(piece.begin(), piece.end()));
    }
    await(reply.content_ready());  // Throws if the body was cut short.
  }

  template <class T>
  T await(const pplx::task<T>& task) {
    struct Signal {
      std::mutex mutex;
      std::condition_variable_any changed;
      bool done = false;
    };
    const auto signal = std::make_shared<Signal>();
    task.then(
        [signal](const pplx::task<T>& finished) {
          try {
            finished.wait();
          } catch (...) {
            // The exception must be observed here. If the caller has given up waiting, an
            // unobserved one would end the process.
          }
          const std::lock_guard lock(signal->mutex);
          signal->done = true;
          signal->changed.notify_one();
        },
        pplx::cancellation_token::none());
    std::unique_lock lock(signal->mutex);
    if (!signal->changed.wait_until(lock, request_.stop, deadline_, [&] { return signal->done; })) {
      throw std::runtime_error(request_.stop.stop_requested() ? "stopped" : "timed out");
    }
    return task.get();
  }

  const HttpRequest& request_;
  Clock::time_point deadline_;
  pplx::cancellation_token_source cancellation_;
};

class CpprestClient final : public HttpClient {
 public:
  CpprestClient(const std::string& url, const std::string& ca_file, const HttpOptions& options)
      : url_(url),
        host_(host_header(Url::parse(url), options)),
        client_(make_client(url, ca_file, options)) {}

  HttpResponse send(const HttpRequest& request) override {
    try {
      return Exchange(request).run(client_, host_);
    } catch (const Error&) {
      throw;  // It came from on_data, and the caller expects its own type of error.
    } catch (const std::exception& error) {
      throw IoError(fmt::format("{} {}{}: {}", request.method, url_,
                                request.target.substr(0, request.target.find('?')), error.what()));
    }
  }

 private:
  std::string url_;
  std::string host_;
  http::client::http_client client_;
};

}  // namespace

Url Url::parse(const std::string& text) {
  constexpr int kHttpsPort = 443;
  constexpr int kHttpPort = 80;
  const web::uri uri(text);
  const int usual_port = uri.scheme() == "https" ? kHttpsPort : kHttpPort;
  const int port = uri.port() > 0 ? uri.port() : usual_port;
  if (port > UINT16_MAX) throw std::invalid_argument("its port is too large");
  Url url{.scheme = uri.scheme(),
          .host = uri.host(),
          .port = static_cast<std::uint16_t>(port),
          .path = uri.path(),
          .login = web::uri::decode(uri.user_info())};
  if (url.host.starts_with('[')) url.host = url.host.substr(1, url.host.size() - 2);
  while (url.path.ends_with('/')) url.path.pop_back();
  return url;
}

void set_up_tls(boost::asio::ssl::context& context, const std::string& ca_file,
                const HttpOptions& options) {
  using boost::asio::buffer;
  if (!ca_file.empty() || !options.authorities.empty()) {
    SSL_CTX_set_cert_store(context.native_handle(), X509_STORE_new());
  } else if (environment_variable("SSL_CERT_FILE").empty()) {
    SSL_CTX_load_verify_locations(context.native_handle(), system_authorities_file().c_str(),
                                  nullptr);
  }
  // A file that cannot be read leaves the store empty, so the handshake fails.
  if (!ca_file.empty()) {
    SSL_CTX_load_verify_locations(context.native_handle(), ca_file.c_str(), nullptr);
  }
  if (!options.authorities.empty()) context.add_certificate_authority(buffer(options.authorities));
  if (options.certificate.empty()) return;
  context.use_certificate_chain(buffer(options.certificate));
  context.use_private_key(buffer(options.key), boost::asio::ssl::context::pem);
}

void require_certificate_for(boost::asio::ssl::context& context, const std::string& host) {
  X509_VERIFY_PARAM* const wanted = SSL_CTX_get0_param(context.native_handle());
  if (X509_VERIFY_PARAM_set1_ip_asc(wanted, host.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(wanted, host.data(), host.size());
  }
  const auto verify = [](X509_STORE_CTX* chain, void* /*argument*/) {
    X509_STORE_CTX_set_verify_cb(chain, [](int is_good, X509_STORE_CTX*) { return is_good; });
    return X509_verify_cert(chain) == 1 ? 1 : 0;
  };
  SSL_CTX_set_cert_verify_callback(context.native_handle(), verify, nullptr);
}

std::unique_ptr<HttpClient> make_http_client(const std::string& url, const std::string& ca_file,
                                             const HttpOptions& options) {
  size_thread_pool();
  try {
    return std::make_unique<CpprestClient>(url, ca_file, options);
  } catch (const ConfigError&) {
    throw;
  } catch (const boost::system::system_error& error) {
    throw ConfigError(fmt::format("a certificate or key for {} is bad: {}", url, error.what()));
  } catch (const std::exception& error) {
    throw ConfigError(fmt::format("'{}' is not a usable server address: {}", url, error.what()));
  }
}

std::string url_encode(const std::string& text) { return web::uri::encode_data_string(text); }

}  // namespace iskra::detail
