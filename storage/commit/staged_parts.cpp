#include "storage/commit/staged_parts.h"

#include <iskra/error.h>

#include "core/base/log.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

// The text of an upload starts with a line that has its id.
std::string upload_id(const StagedPart& part) {
  return part.upload.substr(0, part.upload.find('\n'));
}

}  // namespace

StagedParts::StagedParts(const FileSystem& files, const std::string& destination,
                         const std::string& staging_folder)
    : is_remote_(files.is_remote()) {
  try {
    for (const Entry& file : files.list(staging_folder)) sizes_.emplace(name_of(file), file.size);
    if (const auto* const store = dynamic_cast<const RemoteFileSystem*>(&files)) {
      for (const StagedPart& part : store->pending_uploads(destination))
        uploads_.insert(upload_id(part));
    }
  } catch (const IoError& error) {
    log(LogLevel::kWarn,
        "any parts that an earlier attempt has staged for {} are written again: {}", destination,
        error.what());
  }
}

bool StagedParts::holds(const StagedPart& part) const {
  if (is_remote_ && part.size == 0) return true;  // A store stages nothing for an empty part.
  if (!part.upload.empty()) return uploads_.contains(upload_id(part));
  const auto found = sizes_.find(part.staged_name);
  return found != sizes_.end() && found->second == part.size;
}

}  // namespace iskra::detail
