// How the launcher in a driver's pod gets its program: `iskra submit` posts the pieces to it,
// through a forwarded port or the API server's pod proxy.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "launcher/assembly.h"

namespace iskra::detail {

// Serves HTTP at `host` and on the loopback, on the calling thread, until `assembly` is complete.
// Each response holds the SHA-256 of the next wanted piece. Requests need no authentication,
// because only bytes with the wanted hash have any effect. Throws what `assembly` throws, or
// IoError if no wanted piece comes for a minute. `on_piece` gets each piece that was wanted, before
// the sender learns that it has arrived.
using OnPiece = std::function<void(std::string_view piece)>;
void receive_upload(Assembly& assembly, const std::string& host, std::uint16_t port,
                    const OnPiece& on_piece);

}  // namespace iskra::detail
