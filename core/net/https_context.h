// Applies HttpOptions to Asio's TLS context, for the clients that reach an https server.
// cpprest_client.cpp implements this.
#pragma once

#include <string>

#include "core/net/http_client.h"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace iskra::detail {

// Sets the trusted authorities and the client's certificate, as make_http_client describes them.
// Throws boost::system::system_error for a certificate or a key that cannot be read.
void set_up_tls(boost::asio::ssl::context& context, const std::string& ca_file,
                const HttpOptions& options);

// Makes OpenSSL check that the server's certificate is for `host`, which is a name or an IP
// address. This takes the place of any callback that a connection has for verifying certificates.
void require_certificate_for(boost::asio::ssl::context& context, const std::string& host);

}  // namespace iskra::detail
