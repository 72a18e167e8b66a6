// Finds the certificate authorities that the system trusts. A library's own default will not do,
// since a wheel brings an OpenSSL that was built for another distribution. Any thread may call
// this.
#pragma once

#include <unistd.h>

#include <string>

namespace iskra::detail {

// The system's file of certificate authorities, or an empty string on a system without one.
inline std::string system_authorities_file() {
  for (const char* file : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch and Iskra's images
           "/etc/pki/tls/certs/ca-bundle.crt",                   // Red Hat and Amazon Linux
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
           "/etc/ssl/ca-bundle.pem",                             // SUSE
           "/etc/ssl/cert.pem",                                  // Most others
       }) {
    if (access(file, R_OK) == 0) return file;
  }
  return {};
}

}  // namespace iskra::detail
