// The exceptions that Iskra throws. Each message names its cause.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace iskra {

// The base of every exception that Iskra throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A master or a setting is not valid.
class ConfigError : public Error {
 public:
  using Error::Error;
};

// An operation was given an argument, or called in a place, that it cannot work with.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A file or a connection could not be read or written.
class IoError : public Error {
 public:
  using Error::Error;
};

// Text is not the number that was asked for, or bytes are not the record that was asked for.
class ParseError : public Error {
 public:
  using Error::Error;
};

// An action did not finish. The message names the stage, the partition and the cause.
class JobError : public Error {
 public:
  using Error::Error;
};

// An action was cancelled.
class JobCancelled : public JobError {
 public:
  using JobError::JobError;
};

namespace detail {

// Throws an IoError that reads "<what>: <the text of errno>".
[[noreturn]] void throw_errno(const std::string& what);

// Throws an IoError which says that a checksum of `source` does not match.
[[noreturn]] void throw_damaged(std::string_view source);

// Describes the exception that is being handled, whatever its type.
std::string describe_current_exception();

}  // namespace detail
}  // namespace iskra
