#pragma once

#include "driver/ui/application.h"

namespace iskra::detail::ui {

// In Prometheus's text format. It must be called in the application's driver.
std::string metrics_of(const Application& application);

}  // namespace iskra::detail::ui
