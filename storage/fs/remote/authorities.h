// The certificate authorities against which a store's TLS certificate is checked. Any thread may
// call this.
#pragma once

#include <string>

namespace iskra::detail {

// The file of certificate authorities for paths of this scheme: $AWS_CA_BUNDLE for S3, or else
// $SSL_CERT_FILE, or else the system's. It is empty on a system without one. Throws IoError if a
// variable names a file that cannot be read.
std::string authorities_file(const std::string& scheme);

}  // namespace iskra::detail
