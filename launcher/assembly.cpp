// Checks each received piece against the manifest, and writes the program's files.
#include "launcher/assembly.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <sys/statvfs.h>

#include <filesystem>

#include "launcher/executable.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

bool allows_programs(const std::string& path) {
  struct statvfs volume{};
  return statvfs(path.c_str(), &volume) == 0 && (volume.f_flag & ST_NOEXEC) == 0;
}

// Whether this machine has an identical file at the sender's path, on a volume that allows
// execution.
bool is_here(const BundleFile& file) try {
  std::error_code missing;
  return fs::file_size(file.path, missing) == file.size && allows_programs(file.path) &&
         hash_pieces(File::open(file.path)) == file.pieces;
} catch (const IoError&) {
  return false;
}

}  // namespace

Assembly::Assembly(std::string id, std::string folder)
    : wanted_(std::move(id)), folder_(std::move(folder)) {}

bool Assembly::accept(std::string_view bytes) {
  if (sha256(bytes) != wanted_) return false;
  if (output_) {
    output_->write(bytes);
    ++piece_;
  } else {
    begin(bytes);
  }
  advance();
  return true;
}

void Assembly::begin(std::string_view manifest) {
  manifest_ = Manifest::parse(manifest);
  if (manifest_.has_program() && manifest_.machine != own_machine()) {
    throw UsageError(
        fmt::format("it is built for {}, and this node is {}", manifest_.machine, own_machine()));
  }
  if (!allows_programs(folder_)) {
    throw UsageError(fmt::format("the volume of {} is mounted noexec", folder_));
  }
  File::create(folder_ + kManifestName).write(manifest);
  fs::create_directory(folder_ + kFilesName);
}

// Moves on to the next piece that is needed, closing or linking the files that are complete.
void Assembly::advance() {
  for (; file_ < manifest_.files.size(); ++file_) {
    const BundleFile& file = manifest_.files[file_];
    const std::string path = path_of(file.name);
    if (!output_) {
      if (is_here(file)) {
        fs::create_symlink(file.path, path);
        continue;
      }
      output_ = File::create(path);
      piece_ = 0;
    }
    if (piece_ < file.pieces.size()) {
      wanted_ = file.pieces[piece_];
      return;
    }
    std::exchange(output_, std::nullopt)->close();
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_exec);
  }
  wanted_.clear();
}

// The libraries' folder is passed as an option of the dynamic loader. LD_LIBRARY_PATH would be
// inherited by the commands that the program runs, and those need the image's own libraries.
std::vector<std::string> Assembly::command() const {
  if (!manifest_.has_program()) return {};
  const std::string program = path_of(manifest_.files.front().name);
  if (manifest_.loader.empty()) return {program};
  return {path_of(manifest_.loader), "--library-path", folder_ + kFilesName, program};
}

std::string Assembly::path_of(const std::string& name) const {
  return folder_ + kFilesName + "/" + name;
}

}  // namespace iskra::detail
