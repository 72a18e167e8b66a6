#include "launcher/kept_upload.h"

#include <filesystem>

#include "launcher/manifest.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {

std::optional<std::string> KeptUpload::piece(const std::string& hash) const {
  const FileSystem& files = file_system_for(folder_);
  const std::string path = child_path(files.resolve(folder_), hash);
  const std::optional<FileVersion> found = files.version(path);
  if (!found || std::cmp_greater(found->size, kPieceBytes)) return std::nullopt;
  return read_whole_file(path);
}

void KeptUpload::keep(std::string_view piece) const {
  const FileSystem& files = file_system_for(folder_);
  const std::string folder = files.resolve(folder_);
  const std::string path = child_path(folder, sha256(piece));
  if (const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files))
    return store->write_small(path, piece);
  std::error_code shows_below;
  std::filesystem::create_directories(folder, shows_below);
  std::filesystem::remove(path, shows_below);
  File file = File::create(path);
  file.write(piece);
  file.close();
}

void KeptUpload::remove() const {
  const FileSystem& files = file_system_for(folder_);
  const std::string folder = files.resolve(folder_);
  if (const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files))
    return store->remove({folder, 0, true});
  remove_tree(folder);
}

}  // namespace iskra::detail
