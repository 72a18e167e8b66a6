#include <iskra/version.h>

namespace iskra {

std::string_view version() { return ISKRA_VERSION; }

}  // namespace iskra
