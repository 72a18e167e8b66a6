// The calls of WebHDFS, Hadoop's REST protocol. Any thread may make them.
#pragma once

#include <optional>
#include <string>

#include "storage/fs/remote/http_connection.h"
#include "storage/fs/remote/retries.h"
#include "storage/fs/remote/store_wait.h"

namespace iskra::detail {

// What to ask of WebHDFS.
struct HdfsCall {
  const char* verb;  // For messages, such as "read".
  const char* method;
  std::string url;                         // Of the file, as Iskra resolved it.
  const char* operation;                   // Such as OPEN.
  std::string query{};                     // More parameters, each after an &.
  std::optional<std::string_view> data{};  // For the DataNode to which the NameNode redirects.
};

// Makes one call, either with run() or with stream() and end_stream(). One thread uses it. Its
// failures are StoreErrors that name the file.
class HdfsRequest {
 public:
  explicit HdfsRequest(HdfsCall call);
  HdfsRequest(const HdfsRequest&) = delete;
  HdfsRequest& operator=(const HdfsRequest&) = delete;

  // Makes the call, with retries. Returns the answer's body, or nothing if there is no such file.
  std::optional<std::string> run();

  // Sends the next piece of a file that is uploaded as it is made. Nothing can be retried once the
  // first piece is on its way.
  void stream(std::string_view piece);
  // Ends that upload, and waits until the DataNode has accepted it.
  void end_stream();

 private:
  struct Location {
    std::string origin;
    std::string target;
  };

  void retrying(const std::function<void()>& attempt);
  void explaining(const std::function<void()>& work) const;
  void begin(const Location& location, std::optional<std::size_t> length);
  void begin_at_data_node(const RawHttpResponse& redirect, std::optional<std::size_t> length);
  RawHttpResponse ask_name_node();
  [[nodiscard]] Location data_node_of(const RawHttpResponse& answer) const;
  void on_wait(bool has_moved);

  HdfsCall call_;
  Location name_node_;
  RequestLimits limits_ = RequestLimits::ordinary();
  StoreWait wait_;
  std::optional<HttpConnection> connection_;
  bool is_streaming_ = false;
};

}  // namespace iskra::detail
