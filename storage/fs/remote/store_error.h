// The failure of a request to a store. Its cause decides whether the request is retried, and which
// advice the user gets. The connector sends the cause and the message to the engine.
#pragma once

#include <iskra/error.h>

#include <cstdint>
#include <string>

namespace iskra::detail {

class StoreError : public IoError {
 public:
  enum class Cause : std::uint8_t {
    kOther,
    kBusy,         // Throttled, or the server's own failure. Another attempt may succeed.
    kUnreachable,  // No connection, or one that broke or stalled. Another attempt may succeed.
    kUntrusted,    // The server's certificate was not accepted.
    kRefused,      // The credentials are missing or wrong, or may not do this.
    kNoBucket,
    kNoObject,
  };

  StoreError(Cause cause, const std::string& message) : IoError(message), cause_(cause) {}

  // What an HTTP status means, if nothing else in the answer says more.
  static Cause cause_of_status(int status);

  [[nodiscard]] Cause cause() const { return cause_; }
  // Whether another attempt may succeed.
  [[nodiscard]] bool is_transient() const {
    return cause_ == Cause::kBusy || cause_ == Cause::kUnreachable;
  }

  // The error for the user: "cannot ACTION: cause (what the store said); what to set". `scheme` is
  // that of the path, and chooses the variables that are named.
  [[nodiscard]] StoreError explained(const std::string& action, const std::string& scheme) const;

 private:
  Cause cause_;
};

// Makes a store's message safe to show, since it may quote the request. The result is one line of
// bounded length, without query strings, tokens, signatures or the environment's credentials.
std::string without_secrets(std::string message);

// Replaces each occurrence of `secret` with stars.
void redact(std::string& message, std::string_view secret);

}  // namespace iskra::detail
