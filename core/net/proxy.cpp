// Matches a host against the entries of NO_PROXY: names, domains, addresses and networks.
#include "core/net/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <optional>
#include <sstream>

#include "core/os/environment.h"

namespace iskra::detail {
namespace {

constexpr int kIpv4Offset = 96;  // In bits, within the IPv6 address that stands for it.
using IpAddress = std::array<unsigned char, sizeof(in6_addr)>;

std::string either_case(const char* name) {
  const std::string value = environment_variable(name);
  return value.empty() ? environment_variable(boost::to_lower_copy(std::string(name)).c_str())
                       : value;
}

bool is_ipv4(const std::string& text) { return text.find(':') == std::string::npos; }

std::optional<IpAddress> ip_address(std::string text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  IpAddress bytes{};
  if (inet_pton(AF_INET6, (is_ipv4(text) ? "::ffff:" + text : text).c_str(), bytes.data()) != 1)
    return std::nullopt;
  return bytes;
}

// `entry` is an address, with or without a slash and the length of its prefix.
bool lies_in(const IpAddress& address, const std::string& entry) {
  constexpr int kBits = 8 * sizeof(IpAddress);
  const std::size_t slash = entry.find('/');
  const std::optional<IpAddress> network = ip_address(entry.substr(0, slash));
  int bits = kBits;
  if (slash != std::string::npos) {
    const char* const end = entry.data() + entry.size();
    const auto [stop, error] = std::from_chars(entry.data() + slash + 1, end, bits);
    if (stop != end || error != std::errc() || bits < 0 || bits > kBits) return false;
    if (is_ipv4(entry)) bits += kIpv4Offset;
  }
  if (!network || bits > kBits) return false;
  for (int bit = 0; bit < bits; ++bit) {
    if (((address.at(bit / 8) ^ network->at(bit / 8)) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool exempts(std::string entry, const std::string& host, int port) {
  if (entry == "*") return true;
  const std::string own_port = ":" + std::to_string(port);
  if (entry.ends_with(own_port) && !ip_address(entry)) entry.resize(entry.size() - own_port.size());
  if (const std::optional<IpAddress> address = ip_address(host)) return lies_in(*address, entry);
  if (entry.starts_with("*.")) entry.erase(0, 1);
  return entry.starts_with('.') ? host.ends_with(entry)
                                : host == entry || host.ends_with("." + entry);
}

}  // namespace

std::string proxy_for(const std::string& scheme, const std::string& host, int port) {
  constexpr int kHttpsPort = 443;
  constexpr int kHttpPort = 80;
  const bool is_secure = scheme == "https";
  const std::string proxy = either_case(is_secure ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (proxy.empty()) return {};
  if (port <= 0) port = is_secure ? kHttpsPort : kHttpPort;
  std::string entries =
      "localhost 127.0.0.0/8 ::1 " + boost::to_lower_copy(either_case("NO_PROXY"));
  std::ranges::replace(entries, ',', ' ');
  std::istringstream words(entries);
  for (std::string entry; words >> entry;) {
    if (exempts(entry, boost::to_lower_copy(host), port)) return {};
  }
  return proxy.find("://") == std::string::npos ? "http://" + proxy : proxy;
}

}  // namespace iskra::detail
