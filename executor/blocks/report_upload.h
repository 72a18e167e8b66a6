// Sends the report of a task with large results to the driver's block server, in parts. The
// executor sends, and the driver does not fetch, since a driver outside the cluster cannot reach
// its pods.
#pragma once

#include "executor/services.h"

namespace iskra::detail {

bool is_too_large_for_control(const wire::TaskEnd& report);

// Returns once the driver has taken the report. Throws IoError.
void upload_report(Services& services, const wire::Peer& driver, wire::TaskEnd report);

}  // namespace iskra::detail
