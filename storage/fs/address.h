// The URL of a file or a folder on a remote store, in its parts. It is a plain value.
#pragma once

#include <string>

namespace iskra::detail {

struct Address {
  // The scheme of a path in lower case, such as "s3". It is empty if the path has none.
  static std::string scheme_of(const std::string& path);

  // Parses a URL, which must have a scheme. Throws IoError if it is malformed or holds credentials,
  // and then leaves those out of the message.
  explicit Address(const std::string& url);

  [[nodiscard]] std::string root() const { return scheme + "://" + authority; }
  [[nodiscard]] std::string url() const { return root() + path; }

  std::string scheme;
  std::string authority;  // A bucket, container@account, or host:port.
  // Empty for the root, and otherwise such as "/a/b". Nothing in it is percent-encoded.
  std::string path;
};

}  // namespace iskra::detail
