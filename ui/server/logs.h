// The UI's routes for the logs of an application's driver and executors.
#pragma once

#include <span>

#include "core/net/http_server.h"
#include "ui/event_log/output.h"

namespace iskra::detail::ui {

// Answers with the list of logs if `path` is empty, and with the text of one if it is a name.
// Returns nothing if there is no such log.
std::optional<HttpAnswer> answer_for_logs(StoredOutput& output, std::span<const std::string> path);

}  // namespace iskra::detail::ui
