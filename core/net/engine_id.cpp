// The id by which the two ends of a connection check that they have the same release and protocol.
#include <iskra/detail/record/key.h>
#include <iskra/version.h>

#include "core/net/connection.h"

namespace iskra::detail {

std::uint64_t engine_id() { return hash_bytes(std::string(version()) + ISKRA_PROTOCOL_HASH); }

}  // namespace iskra::detail
