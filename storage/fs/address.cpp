// Parses the URL of a file on a store. A URL that holds credentials is refused, because paths are
// shown in errors, in logs and in the UI.
#include "storage/fs/address.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include "core/base/quote.h"
#include "core/base/strings.h"

namespace iskra::detail {
namespace {

bool holds_credentials(const std::string& scheme, std::string_view rest) {
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (authority.find('@') != std::string::npos && !scheme.starts_with("abfs")) return true;
  // A secret key may hold a slash, so what follows a colon is a secret unless it is a port.
  if (const std::size_t colon = authority.find(':'); colon != std::string::npos) {
    const bool is_port = authority.find_first_not_of("0123456789", colon + 1) == std::string::npos;
    if (!is_port || !scheme.ends_with("hdfs")) return true;
  }
  // A ? may also be part of a pattern or of a name.
  const std::string query = lower_case(rest.substr(std::min(rest.find('?'), rest.size())));
  return std::ranges::any_of(
      std::array{"sig=", "signature=", "credential=", "delegation=", "token=", "key=", "secret="},
      [&](const char* name) { return query.find(name) != std::string::npos; });
}

}  // namespace

std::string Address::scheme_of(const std::string& path) {
  const std::size_t end = path.find("://");
  if (end == std::string::npos || path.find('/') < end) return {};
  return lower_case(path.substr(0, end));
}

Address::Address(const std::string& url) : scheme(scheme_of(url)) {
  const std::string_view rest = std::string_view(url).substr(scheme.size() + 3);
  if (holds_credentials(scheme, rest)) {
    throw IoError(
        fmt::format("a path that starts with {}:// holds credentials; give "
                    "them in the environment, as docs/storage.md says",
                    scheme));
  }
  authority = rest.substr(0, rest.find('/'));
  const auto usable = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-._:@").find(static_cast<char>(c)) != std::string::npos;
  };
  if (authority.empty() || !std::ranges::all_of(authority, usable)) {
    throw IoError(quote(url) + " does not start with the name of a bucket or a host");
  }
  for (const std::string_view name : split(rest.substr(authority.size()), '/')) {
    if (name == "..") throw IoError(url + " holds .., which a store does not follow");
    if (!name.empty() && name != ".") path.append("/").append(name);
  }
}

}  // namespace iskra::detail
