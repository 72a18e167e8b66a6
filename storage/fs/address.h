// A path on a remote store.
#pragma once

#include <string>

namespace iskra::detail {

struct Address {
  // In lower case, and empty if the path starts with none.
  static std::string scheme_of(const std::string& path);

  // Throws IoError for one that is malformed or holds credentials, which the message leaves out.
  explicit Address(const std::string& url);

  [[nodiscard]] std::string root() const { return scheme + "://" + authority; }
  [[nodiscard]] std::string url() const { return root() + path; }

  std::string scheme;
  std::string authority;  // A bucket, container@account, or host:port.
  std::string path;       // Each name follows a slash. Nothing in it is percent-encoded.
};

}  // namespace iskra::detail
