// The sending side of a program's upload. `iskra submit` sends the pieces to the driver's launcher,
// and the driver serves them to its executors' launchers.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/net/connection.h"
#include "launcher/manifest.h"

namespace iskra::detail {

// Reads the pieces of a bundle by their SHA-256. It keeps the files open, so a build that replaces
// them during the job does not affect it. It never changes after construction, so its owners share
// it, and any thread may read it.
class BundleSource {
 public:
  // Opens the files that `manifest` lists: by their names in `folder`, or if `folder` is empty, at
  // the paths in the manifest.
  explicit BundleSource(std::string manifest, const std::string& folder = "");

  // Opens the bundle that a launcher has assembled in the folder `bundle` before it started this
  // program.
  static BundleSource left_in(const std::string& bundle);

  [[nodiscard]] const std::string& manifest() const { return manifest_; }
  // The SHA-256 of the manifest, which the job's spec.upload.sha256 holds.
  [[nodiscard]] const std::string& id() const { return id_; }

  // Returns the manifest or the piece with this SHA-256. Throws IoError if there is none, or if its
  // file has been modified in place.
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

// Starts a server on `host` for the executors' launchers. A peer that has proved `secret` sends a
// SHA-256, and gets that piece back.
std::unique_ptr<Server> serve_bundle(std::shared_ptr<const BundleSource> source,
                                     const std::string& host, const std::string& secret);

}  // namespace iskra::detail
