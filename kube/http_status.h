// The HTTP statuses of the API server that callers handle specially. See is_status in api_client.h.
#pragma once

namespace iskra::detail::kube {

inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kConflict = 409;
inline constexpr int kGone = 410;
inline constexpr int kUnprocessable = 422;

}  // namespace iskra::detail::kube
