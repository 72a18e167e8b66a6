// The exceptions that Iskra throws. Each message names its cause. They are ordinary values, which
// any thread may throw and catch.
//
// An exception that leaves a task fails that attempt. Its message travels to the driver but its
// type does not, so the action throws a JobError once no attempt is left.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace iskra {

// The base of Iskra's own exceptions. Catch it to handle all of them; what() names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Thrown when a Context starts with a master or a setting that is not valid.
class ConfigError : public Error {
 public:
  using Error::Error;
};

// Thrown when an operation gets an argument that it cannot work with, needs a record of an empty
// RDD, or is called in a task though it belongs on the driver, or the other way round.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Thrown when an input is missing, an output already exists, or a file or a connection cannot be
// read or written.
class IoError : public Error {
 public:
  using Error::Error;
};

// Thrown when text is not the number or lacks the field that was asked for, or when bytes are not
// the record that was asked for.
class ParseError : public Error {
 public:
  using Error::Error;
};

// Thrown by an action whose job did not finish. If a task failed, the message names the stage, the
// partition and the cause. The Context stays usable.
class JobError : public Error {
 public:
  using Error::Error;
};

// Thrown by an action whose job was cancelled: through its Future, through the Context, or because
// the Context was stopped.
class JobCancelled : public JobError {
 public:
  using JobError::JobError;
};

namespace detail {

// Throws an IoError that reads "<what>: <the text of errno>".
[[noreturn]] void throw_errno(const std::string& what);

// Throws an IoError which says that a checksum of `source` does not match.
[[noreturn]] void throw_damaged(std::string_view source);

// Returns a message for the exception that is being handled, whatever its type. Call it only inside
// a catch block.
std::string describe_current_exception();

}  // namespace detail
}  // namespace iskra
