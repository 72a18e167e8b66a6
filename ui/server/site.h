// The UI's routes: the page, and the API behind it.
#pragma once

#include "core/net/http_server.h"
#include "ui/model/application.h"

namespace iskra::detail::ui {

// What a site shows. Only the server's thread calls it.
class Applications {
 public:
  using Visitor = std::function<void(const Application&)>;

  virtual ~Applications() = default;

  // Only the start and the end of each need to be there.
  virtual void look_at_each(const Visitor& visitor) = 0;
  // Does nothing if there is no such application.
  virtual void look_at(const std::string& id, const Visitor& visitor) = 0;
};

HttpAnswer answer(const HttpQuery& query, Applications& applications);

// The page with all that it would ask the API for.
std::string report_of(const Application& application);

}  // namespace iskra::detail::ui
