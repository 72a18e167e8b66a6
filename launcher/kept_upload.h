// The copy of an uploaded program that a job keeps for its later drivers, in a folder on a volume
// or a store. Each piece is a file that is named by its SHA-256. A launcher checks them as it
// checks an upload, so whoever can write to the folder can keep a job from starting, but not change
// its program.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace iskra::detail {

class KeptUpload {
 public:
  explicit KeptUpload(std::string folder) : folder_(std::move(folder)) {}

  // Each of these throws IoError.

  // Returns what is kept under this hash, which may be damaged, or nothing.
  [[nodiscard]] std::optional<std::string> piece(const std::string& hash) const;
  void keep(std::string_view piece) const;
  void remove() const;

 private:
  std::string folder_;
};

}  // namespace iskra::detail
