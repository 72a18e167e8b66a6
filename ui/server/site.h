// The UI's routes: the page, and the JSON API behind it. A running driver and `iskra history` serve
// the same routes, each from its own Applications.
#pragma once

#include "core/net/http_server.h"
#include "ui/event_log/output.h"
#include "ui/model/application.h"

namespace iskra::detail::ui {

// The applications that a server shows. Only the server's thread calls it.
class Applications {
 public:
  // The Application is valid only during the call, which may hold a lock.
  using Visitor = std::function<void(const Application&)>;

  virtual ~Applications() = default;

  // Calls `visitor` with each application. This is for the list of applications, so each needs only
  // its name, state and duration, and may lack its jobs.
  virtual void visit_all(const Visitor& visitor) = 0;
  // Calls `visitor` with the whole application of this id, or does nothing if there is none.
  virtual void visit(const std::string& id, const Visitor& visitor) = 0;
  // What that application's processes have printed, or null if there is no such application. It is
  // valid until the next call.
  virtual StoredOutput* output_of(const std::string& id) = 0;
};

// Answers one request. An unknown route, a bad parameter or an unreadable log gives an error as
// JSON.
HttpAnswer answer(const HttpQuery& query, Applications& applications);

// A report that needs no server: the page, with the API's answers for this application inside it.
std::string report_of(const Application& application);

}  // namespace iskra::detail::ui
