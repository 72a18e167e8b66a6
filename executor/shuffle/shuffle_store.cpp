#include "executor/shuffle/shuffle_store.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <unistd.h>

#include <cstdio>

namespace iskra::detail {
namespace {

constexpr std::size_t kLargestWindow = std::size_t{32} << 10;
// Reading ahead pays for a frame if a window holds this many of its size.
constexpr std::size_t kFramesInWindow = 8;
constexpr std::size_t kWideBlocks = 64;

}  // namespace

// A wide shuffle has tiny blocks, and opening a file for each would take most of its time. Tasks
// run in the order of their partitions, so a window around one block serves the next tasks too.
struct ShuffleStore::Output {
  std::string path;
  std::atomic<bool> indexed{false};
  BlockIndex index;  // Constant once `indexed` is set.
  std::mutex mutex;
  std::uint64_t window_start = 0;
  std::vector<char> window;
  std::atomic<std::uintptr_t> window_base{0};  // Where offset 0 would lie; only for prefetching.
};

std::string ShuffleStore::unpublished_path(AttemptId attempt) const {
  return fmt::format("{}/writing-{}", folder_, raw(attempt));
}

std::string ShuffleStore::path(ShuffleId shuffle, AttemptId attempt) const {
  return fmt::format("{}/shuffle-{}-{}", folder_, raw(shuffle), raw(attempt));
}

void ShuffleStore::publish(ShuffleId shuffle, AttemptId attempt) {
  const std::string published = path(shuffle, attempt);
  if (std::rename(unpublished_path(attempt).c_str(), published.c_str()) != 0) {
    throw_errno("cannot publish " + published);
  }
  adopt(shuffle, attempt);
}

void ShuffleStore::adopt(ShuffleId shuffle, AttemptId attempt) {
  const std::lock_guard lock(mutex_);
  Shuffle& known = shuffles_[shuffle];
  std::shared_ptr<Output>& output = known.outputs[attempt];
  if (output) return;
  output = std::make_shared<Output>();
  output->path = path(shuffle, attempt);
  known.copy.reset();
  ++count_;
}

void ShuffleStore::drop(ShuffleId shuffle) {
  std::unique_lock lock(mutex_);
  const auto dropped = shuffles_.extract(shuffle);
  lock.unlock();
  if (!dropped) return;
  count_ -= dropped.mapped().outputs.size();
  for (const auto& [attempt, output] : dropped.mapped().outputs) unlink(output->path.c_str());
}

std::shared_ptr<const ShuffleStore::Outputs> ShuffleStore::outputs_of(ShuffleId shuffle) {
  const std::lock_guard lock(mutex_);
  const auto found = shuffles_.find(shuffle);
  if (found == shuffles_.end()) return std::make_shared<Outputs>();
  if (!found->second.copy) found->second.copy = std::make_shared<Outputs>(found->second.outputs);
  return found->second.copy;
}

MapOutputReader::MapOutputReader(ShuffleStore& store, ShuffleId shuffle, int block,
                                 std::span<const std::int64_t> attempts)
    : store_(store),
      shuffle_(shuffle),
      block_(static_cast<std::size_t>(block)),
      window_bytes_(std::min(store.read_ahead_bytes_ / (store.count_ + 1), kLargestWindow)),
      outputs_(store.outputs_of(shuffle)),
      attempts_(attempts) {
  listed_.reserve(attempts.size());
  for (const std::int64_t attempt : attempts) {
    const auto found = outputs_->find(AttemptId{attempt});
    listed_.push_back(found == outputs_->end() ? nullptr : found->second.get());
  }
}

// Reaching a tiny block takes four cache misses, each of which needs the one before. So each is
// started for another of the next outputs.
void MapOutputReader::prefetch_after(std::size_t position) const {
  const auto ahead = [&](std::size_t distance) {
    return position + distance < listed_.size() ? listed_[position + distance] : nullptr;
  };
  const auto has_block = [&](const ShuffleStore::Output* output) {
    return output != nullptr && output->indexed && block_ < output->index.blocks();
  };
  const auto prefetch = [](std::uintptr_t address, std::size_t bytes) {
    for (std::uintptr_t line = address & ~std::uintptr_t{63}; line < address + bytes; line += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(line));  // NOLINT(performance-no-int-to-ptr)
    }
  };
  prefetch(reinterpret_cast<std::uintptr_t>(ahead(8)), sizeof(ShuffleStore::Output));
  if (has_block(ahead(6))) __builtin_prefetch(&ahead(6)->index.starts[block_]);
  if (has_block(ahead(4))) __builtin_prefetch(ahead(4)->index.frames(block_).data());
  if (has_block(ahead(2)) && !ahead(2)->index.frames(block_).empty()) {
    const Extent extent = ahead(2)->index.frames(block_).front();
    prefetch(ahead(2)->window_base + extent.offset, std::min<std::size_t>(extent.size, 512));
  }
}

void MapOutputReader::start(std::size_t position) {
  prefetch_after(position);
  file_.reset();
  output_ = listed_[position];
  if (output_ == nullptr)
    throw IoError(store_.path(shuffle_, AttemptId{attempts_[position]}) + " is gone");
  if (!output_->indexed) {
    const std::lock_guard lock(output_->mutex);
    if (!output_->indexed) output_->index = BlockIndex::read_from(file());
    output_->indexed = true;
  }
  if (block_ >= output_->index.blocks()) throw IoError(output_->path + " has no such block");
  frames_ = output_->index.frames(block_);
}

const File& MapOutputReader::file() {
  return file_ ? *file_ : file_.emplace(File::open(output_->path));
}

std::string_view MapOutputReader::next_frame() {
  if (frames_.empty()) {
    output_ = nullptr;
    return {};
  }
  const Extent extent = frames_.front();
  frames_ = frames_.subspan(1);
  char* const frame = frame_.room_for(extent.size);
  if (extent.size <= window_bytes_ / kFramesInWindow && output_->index.blocks() >= kWideBlocks) {
    read_through_window(extent, frame);
  } else {
    file().read_exactly(extent.offset, {frame, extent.size});
  }
  return {frame, extent.size};
}

void MapOutputReader::read_through_window(Extent extent, char* into) {
  ShuffleStore::Output& output = *output_;
  const std::lock_guard lock(output.mutex);
  const auto covers = [&] {
    return extent.offset >= output.window_start &&
           extent.offset + extent.size <= output.window_start + output.window.size();
  };
  if (!covers()) {
    // Starting a little early serves the tasks that run beside this one and lag behind it.
    const std::uint64_t start =
        extent.offset - std::min<std::uint64_t>(+extent.offset, window_bytes_ / 8);
    std::vector<char> window = std::move(output.window);
    window.resize(window_bytes_);
    window.resize(file().read_at(start, window));
    output.window = std::move(window);
    output.window_start = start;
    output.window_base = reinterpret_cast<std::uintptr_t>(output.window.data()) - start;
    if (!covers()) throw IoError(output.path + " is cut short");
  }
  std::memcpy(into, &output.window[extent.offset - output.window_start], extent.size);
}

}  // namespace iskra::detail
