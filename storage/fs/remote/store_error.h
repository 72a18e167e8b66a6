// How a request to a store has failed, in words that say what to do and that hold no credential.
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
  [[nodiscard]] bool is_transient() const {
    return cause_ == Cause::kBusy || cause_ == Cause::kUnreachable;
  }

  // The error for the user: "cannot ACTION: cause (what the store said); what to set". `scheme` is
  // that of the path, and chooses the variables that are named.
  [[nodiscard]] StoreError explained(const std::string& action, const std::string& scheme) const;

 private:
  Cause cause_;
};

// A store's message, which may repeat what it was sent, as one line of bounded length without
// query strings, tokens, signatures and the secrets of the environment.
std::string without_secrets(std::string message);

// Replaces each occurrence of `secret` with stars.
void redact(std::string& message, std::string_view secret);

}  // namespace iskra::detail
