// The calls of WebHDFS, Hadoop's REST protocol. Any thread may make them.
#pragma once

#include <optional>
#include <string>

#include "storage/fs/remote/http_connection.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

struct HdfsCall {
  const char* verb;  // For messages, such as "read".
  const char* method;
  std::string url;                         // Of the file, as Iskra resolved it.
  const char* operation;                   // Such as OPEN.
  std::string query{};                     // More parameters, each after an &.
  std::optional<std::string_view> data{};  // For the DataNode to which the NameNode redirects.
};

// One call. One thread uses it. Its failures are StoreErrors that name the file.
class HdfsRequest {
 public:
  explicit HdfsRequest(HdfsCall call);
  HdfsRequest(const HdfsRequest&) = delete;
  HdfsRequest& operator=(const HdfsRequest&) = delete;

  // Makes the call, again if need be. Returns the answer's body, or nothing if there is no such
  // file.
  std::optional<std::string> run();

  // Or else: sends the call's data in pieces, and cannot try again once they have begun.
  void stream(std::string_view piece);
  void end_stream();

 private:
  struct Location {
    std::string origin;
    std::string target;
  };

  void retrying(const std::function<void()>& attempt);
  void explaining(const std::function<void()>& work) const;
  void begin(const Location& location, std::optional<std::size_t> length);
  HttpAnswer ask_name_node();
  [[nodiscard]] Location data_node_of(const HttpAnswer& answer) const;
  void on_wait(bool has_moved);

  HdfsCall call_;
  Location name_node_;
  RequestLimits limits_ = RequestLimits::ordinary();
  StoreWait wait_;
  std::optional<HttpConnection> connection_;
  bool is_streaming_ = false;
};

}  // namespace iskra::detail
