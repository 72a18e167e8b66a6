#include "driver/saves.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>

namespace iskra::detail {
namespace {

std::string canonical_path(const std::string& path) {
  const FileSystem& files = file_system_for(path);
  return files.canonical(files.resolve(path));
}

}  // namespace

void Saves::save(const Destination& destination, const WriteParts& write) {
  const auto& [path, mode, ending, find_replaced] = destination;
  const FileSystem& files = file_system_for(path);
  std::unique_ptr<StagedOutput> staged =
      is_update(mode) ? stage_update(files, files.resolve(path), sync_, find_replaced)
                      : files.stage_output(files.resolve(path), mode, sync_);
  const Staging staging{staged->staging_folder(), staged->name_suffix() + ending, is_update(mode)};
  std::shared_lock committing(committing_);
  const auto output = [&] {
    const std::lock_guard lock(mutex_);
    return outputs_.insert(outputs_.end(), std::move(staged));
  }();
  committing.unlock();
  const absl::Cleanup forget = [&] {
    if (!committing) committing.lock();
    output->reset();
    const std::lock_guard lock(mutex_);
    outputs_.erase(output);
  };
  try {
    std::vector<StagedPart> parts;
    for (const std::string& result : write(staging)) {
      for (Reader in(result); !in.empty();) parts.push_back(in.read<StagedPart>());
    }
    committing.lock();
    if (!*output) throw JobCancelled("the save was cancelled: the Context has ended");
    const std::string place = canonical_path(path);
    (*output)->commit(parts);
    const std::lock_guard lock(mutex_);
    if (is_update(destination.mode)) {
      saved_.erase(place);
    } else {
      saved_.insert(place);
    }
  } catch (...) {
    // On a store, nothing keeps a task from finishing its file after the folder has gone.
    if (files.is_remote()) await_killed_();
    throw;
  }
}

bool Saves::has_saved(const std::string& path) {
  const std::string place = canonical_path(path);
  const std::lock_guard lock(mutex_);
  return saved_.contains(place);
}

void Saves::abandon_all() {
  const std::lock_guard lock(committing_);
  for (std::unique_ptr<StagedOutput>& output : outputs_) output.reset();
}

}  // namespace iskra::detail
