#include "executor/shuffle/shuffle_store.h"

#include <fmt/core.h>

#include <ranges>

namespace iskra::detail {

std::string ShuffleStore::path_of(ShuffleId shuffle, AttemptId attempt) const {
  return fmt::format("{}/shuffle-{}-{}", options_.folder, raw(shuffle), raw(attempt));
}

std::shared_ptr<SpillableFile> ShuffleStore::create(ShuffleId shuffle, AttemptId attempt) const {
  return SpillableFile::create(path_of(shuffle, attempt), SpillableFile::Naming::kNamed,
                               options_.output_memory);
}

void ShuffleStore::publish(ShuffleId shuffle, StoredOutput output) {
  const std::lock_guard lock(mutex_);
  Shuffle& known = shuffles_[shuffle];
  const AttemptId attempt = output.attempt;
  if (known.outputs.try_emplace(attempt, std::move(output)).second) known.index.reset();
}

void ShuffleStore::adopt(ShuffleId shuffle, int map, AttemptId attempt) {
  publish(shuffle, {map, attempt, SpillableFile::existing(path_of(shuffle, attempt)), {}});
}

std::shared_ptr<SpillableFile> ShuffleStore::find(ShuffleId shuffle, AttemptId attempt) {
  const std::lock_guard lock(mutex_);
  const auto known = shuffles_.find(shuffle);
  if (known == shuffles_.end()) return nullptr;
  const auto output = known->second.outputs.find(attempt);
  return output == known->second.outputs.end() ? nullptr : output->second.file;
}

std::unique_ptr<Pieces> ShuffleStore::read(ShuffleId shuffle, const BlockQuery& query) {
  constexpr std::size_t kSmallestPage = std::size_t{256} << 10;
  constexpr std::size_t kLargestPage = std::size_t{64} << 20;
  const std::lock_guard lock(mutex_);
  const auto found = shuffles_.find(shuffle);
  Shuffle none;
  Shuffle& known = found == shuffles_.end() ? none : found->second;
  if (!known.index) {
    const auto outputs = std::views::values(known.outputs);
    known.index = std::make_shared<ShuffleIndex>(
        std::vector(outputs.begin(), outputs.end()),
        fmt::format("{}/index-{}", options_.scratch_folder, indexes_made_++), index_memory_,
        std::clamp(options_.index_bytes / 4, kSmallestPage, kLargestPage));
  }
  if (found != shuffles_.end()) lately_read_.insert(shuffle);
  return known.index->read(query);
}

std::function<void()> ShuffleStore::drop(ShuffleId shuffle) {
  const std::lock_guard lock(mutex_);
  lately_read_.erase(shuffle);
  const auto dropped = shuffles_.extract(shuffle);
  if (!dropped) return nullptr;
  return [gone = std::move(dropped.mapped())] {
    for (const auto& [attempt, output] : gone.outputs) output.file->remove();
  };
}

void ShuffleStore::close_files() {
  const std::lock_guard lock(mutex_);
  for (const ShuffleId shuffle : std::exchange(lately_read_, {})) {
    for (const auto& [attempt, output] : shuffles_.at(shuffle).outputs) output.file->close();
  }
}

}  // namespace iskra::detail
