// The release's version. CMake defines it for this file alone, so that a new one recompiles little.
#include <iskra/version.h>

namespace iskra {

std::string_view version() { return ISKRA_VERSION; }

}  // namespace iskra
