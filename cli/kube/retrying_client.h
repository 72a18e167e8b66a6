// Carries a command over the API server's passing troubles. The operator and the driver do not use
// this, because they retry in loops of their own.
#pragma once

#include <memory>

#include "core/net/http_client.h"

namespace iskra::detail {

// How often a request is sent again after a lost connection or a status of 5xx. The pauses between
// the tries add up to about 3 s.
inline constexpr int kMostRetries = 5;

// Returns a client that sends a request again after a lost connection, a 429 or a 5xx, and waits at
// least as long as Retry-After asks. So every request must be safe to repeat. One whose on_data has
// been given anything is not repeated.
std::shared_ptr<HttpClient> with_retries(std::shared_ptr<HttpClient> client);

}  // namespace iskra::detail
