// The parts of an http or https URL. cpprest_client.cpp implements this, with its library's parser.
#pragma once

#include <cstdint>
#include <string>

namespace iskra::detail {

struct Url {
  std::string scheme;
  std::string host;        // An IPv6 address has no brackets here.
  std::uint16_t port = 0;  // The scheme's usual port, if the URL names none.
  std::string path;        // It does not end in a slash, so it is often empty.
  std::string login;       // USER:PASSWORD without percent-encoding, or empty.

  // Throws a std::exception for text that is no URL, which make_http_client would have refused.
  static Url parse(const std::string& text);

  [[nodiscard]] bool has_ipv6_host() const { return host.find(':') != std::string::npos; }

  // HOST:PORT as a URL or a Host header has it, with an IPv6 address in brackets.
  [[nodiscard]] std::string authority() const {
    return (has_ipv6_host() ? "[" + host + "]" : host) + ":" + std::to_string(port);
  }
};

}  // namespace iskra::detail
