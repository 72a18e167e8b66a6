// The metrics that a driver serves at /metrics.
#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

// The application's metrics in Prometheus's text format. Call it only in that application's driver,
// since it reports the calling process's peak memory as the driver's.
std::string metrics_of(const Application& application);

}  // namespace iskra::detail::ui
