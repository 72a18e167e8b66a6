#include <openssl/evp.h>

#include "core/quote.h"

namespace iskra::detail {

std::string base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, 0);
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

}  // namespace iskra::detail
