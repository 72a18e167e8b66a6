// The sending side of a program that is sent along.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/net/connection.h"
#include "launcher/manifest.h"

namespace iskra::detail {

// Holds the files open, so a build that replaces them meanwhile changes nothing. Any thread may
// read it.
class BundleSource {
 public:
  // The files are in `folder` under their names, or without one, where the manifest says.
  explicit BundleSource(std::string manifest, const std::string& folder = "");

  // What a launcher has left in `bundle` for the program that it started.
  static BundleSource left_in(const std::string& bundle);

  [[nodiscard]] const std::string& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& id() const { return id_; }

  // The manifest, or the piece, with this SHA-256. Throws IoError if there is none.
  [[nodiscard]] std::string piece(const std::string& hash) const;

 private:
  struct Place {
    std::size_t file = 0;
    std::size_t index = 0;
  };

  std::string manifest_;
  std::string id_;
  std::vector<File> files_;
  std::map<std::string, Place> places_;
};

// Answers each SHA-256 that an executor's launcher sends with that piece.
std::unique_ptr<Server> serve_bundle(std::shared_ptr<const BundleSource> source,
                                     const std::string& host, const std::string& secret);

}  // namespace iskra::detail
