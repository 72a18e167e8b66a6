// Buffers a log's lines, and appends them to a local file or uploads them as segments.
#include "ui/event_log/writer.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>
#include <filesystem>

#include "storage/fs/file_system.h"

namespace iskra::detail::ui {
namespace {

// The time between two segments on a store is a hundredth of the application's age, within these
// bounds, so that a long application does not leave too many files.
constexpr Micros kShortestSegment = 2'000'000;
constexpr Micros kLongestSegment = 60'000'000;
constexpr std::size_t kLargeSegment = std::size_t{8} << 20;
constexpr std::size_t kMostPending = std::size_t{128} << 20;

}  // namespace

std::string Series::name(int number) const {
  return fmt::format("{}{:05}{}", start, number, ending);
}

LogWriter::LogWriter(const std::string& folder, Series series, std::string first_line)
    : folder_(file_system_for(folder).resolve(folder)),
      series_(series),
      pending_(std::move(first_line)) {
  if (&file_system_for(folder) == &local_file_system()) {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) throw IoError(fmt::format("cannot make {}: {}", folder_, error.message()));
    local_ = File::create(folder_ + "/" + series_.name(0));
    flush(0);
  } else {
    store_segment();
    storing_.get();
  }
}

void LogWriter::add(std::string_view lines) {
  pending_ += lines;
  if (local_ && pending_.size() >= kLargeSegment) flush(0);
  if (pending_.size() > kMostPending) throw IoError(folder_ + " does not keep up");
}

void LogWriter::flush(Micros now) {
  if (pending_.empty()) return;
  if (local_) return local_->write(std::exchange(pending_, {}));
  const Micros period = std::clamp(now / 100, kShortestSegment, kLongestSegment);
  if (now - last_segment_ < period && pending_.size() < kLargeSegment) return;
  if (storing_.valid() && storing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  last_segment_ = now;
  store_segment();
}

void LogWriter::store_segment() {
  if (storing_.valid()) storing_.get();
  storing_ = std::async(std::launch::async, [path = folder_ + "/" + series_.name(segments_++),
                                             lines = std::exchange(pending_, {})] {
    const std::unique_ptr<PartFile> file = file_system_for(path).create(path);
    file->write(lines);
    file->close();
  });
}

void LogWriter::close() {
  if (local_) {
    flush(0);
    return local_->close();
  }
  store_segment();
  storing_.get();
}

}  // namespace iskra::detail::ui
