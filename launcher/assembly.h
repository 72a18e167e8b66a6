// The receiving side of a program's upload. launcher/manifest.h describes the pieces.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/manifest.h"

namespace iskra::detail {

// Assembles a program's files in a folder, from pieces that it asks for one at a time. If the pod's
// image has a file already, at the same path and with the same bytes, it links to that file and
// skips its pieces. The launcher's main() owns it, and uses it from one thread.
class Assembly {
 public:
  // `id` is the manifest's SHA-256. `folder` must exist and be empty.
  Assembly(std::string id, std::string folder);

  // The SHA-256 of the piece that is needed next, which at first is the manifest. It is empty once
  // the program is complete.
  [[nodiscard]] const std::string& wanted() const { return wanted_; }

  // Stores `bytes` if they are the wanted piece. Otherwise it returns false and changes nothing.
  // Throws an Error if the program cannot run here, as on a node with another kind of processor.
  bool accept(std::string_view bytes);

  // The start of the argv that runs the complete program: the file to execute, and the words that
  // come before the program's own arguments. It is empty for a bundle without a program.
  [[nodiscard]] std::vector<std::string> command() const;

 private:
  void begin(std::string_view manifest);
  void advance();
  [[nodiscard]] std::string path_of(const std::string& name) const;

  std::string wanted_;
  std::string folder_;
  Manifest manifest_;
  std::size_t file_ = 0;
  std::size_t piece_ = 0;
  std::optional<File> output_;
};

}  // namespace iskra::detail
