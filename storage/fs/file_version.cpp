// Compares two versions of an input file, and words the error if they differ.
#include "storage/fs/file_version.h"

#include <fmt/core.h>
#include <iskra/error.h>

namespace iskra::detail {

void check_same_version(const std::string& path, const FileVersion& before, const FileVersion& now,
                        std::string_view since) {
  constexpr const char* kRemedy =
      "An input must stay as it is while its RDD is in use; to read the new content, define the "
      "RDD again";
  if (now.size != before.size) {
    throw IoError(fmt::format("{} has changed: it had {} bytes when {}, and has {} now. {}", path,
                              before.size, since, now.size, kRemedy));
  }
  if (now.size != 0 && now.mount == before.mount && now.tag != before.tag) {
    throw IoError(fmt::format("{} has changed or was replaced since {}. {}", path, since, kRemedy));
  }
}

}  // namespace iskra::detail
