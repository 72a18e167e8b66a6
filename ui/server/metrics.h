#pragma once

#include "ui/model/application.h"

namespace iskra::detail::ui {

// In Prometheus's text format. It must be called in the application's driver.
std::string metrics_of(const Application& application);

}  // namespace iskra::detail::ui
