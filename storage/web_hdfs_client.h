// The calls of WebHDFS, Hadoop's REST protocol. Any thread may make them.
#pragma once

#include <iskra/error.h>

#include <functional>
#include <optional>
#include <string>

namespace iskra::detail {

struct HdfsCall {
  const char* method;
  std::string url;                         // Of the file, as Iskra resolved it.
  const char* operation;                   // Such as OPEN.
  std::string query{};                     // More parameters, each after an &.
  std::optional<std::string_view> data{};  // For the DataNode to which the NameNode redirects.
};

// A failure that may pass: a lost connection, or a server that is busy or starting.
class HdfsHiccup : public IoError {
 public:
  using IoError::IoError;
};

// The body of the answer, or nothing if there is no such file. Tries once, and throws IoError.
std::optional<std::string> call_once(const HdfsCall& call);

// Runs `attempt` until it throws no HdfsHiccup, telling it whether it has run before.
void with_retries(const std::function<void(bool again)>& attempt);

}  // namespace iskra::detail
