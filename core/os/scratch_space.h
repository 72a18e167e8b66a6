// Folders for shuffle, spill and cache files. Such a folder may be removed under a running
// application, and its process may be killed before it can clean up. Both are repaired here.
#pragma once

#include <mutex>
#include <string>

#include "core/os/file.h"

namespace iskra::detail {

// A new folder that only this user can read, removed with this object. The process holds a lock on
// it, which the kernel releases however the process ends. Any thread may call it.
class ScratchSpace {
 public:
  // Makes `parent` too, if that is missing. Throws IoError.
  explicit ScratchSpace(const std::string& parent);
  ~ScratchSpace() { remove(); }

  [[nodiscard]] const std::string& path() const { return path_; }

  // Makes the folder again, under the same name, if something else has removed it. Throws IoError.
  void restore();

  // Removes the folder for good.
  void remove() noexcept;

 private:
  [[nodiscard]] bool holds_folder() const;

  const std::string path_;
  std::mutex mutex_;
  Descriptor locked_;
  bool is_removed_ = false;
};

// Removes the folders that this user's dead processes have left in `parent`. It touches only what a
// ScratchSpace has made, and only if it can be sure that no process holds the lock.
void remove_abandoned_scratch(const std::string& parent);

}  // namespace iskra::detail
