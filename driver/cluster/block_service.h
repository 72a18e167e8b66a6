// What the driver's block server does: it serves broadcasts, and takes the reports of tasks whose
// results are too large for the control connection.
#pragma once

#include "core/net/blocks/block_server.h"
#include "driver/driver.h"

namespace iskra::detail {

// The driver must outlive the server that uses it.
Responder driver_responder(Driver& driver);

}  // namespace iskra::detail
