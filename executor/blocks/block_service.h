// What an executor answers when a peer asks for its blocks.
#pragma once

#include "core/net/blocks/block_server.h"
#include "executor/services.h"

namespace iskra::detail {

// The services must outlive the server that uses it.
Responder executor_responder(Services& services);

}  // namespace iskra::detail
