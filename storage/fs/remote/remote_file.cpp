// RemoteFile, which remote_file_system.h declares: the window of fetched bytes, and the sizes of
// the requests that fill it.
#include <fmt/core.h>
#include <iskra/error.h>

#include <algorithm>

#include "storage/fs/remote/remote_file_system.h"
#include "storage/fs/remote/store_error.h"

namespace iskra::detail {
namespace {

constexpr std::int64_t kLeastRequest = std::int64_t{256} << 10;
// From this size on, a store's latency is small beside the time that the bytes take.
constexpr std::int64_t kLargestRequest = std::int64_t{8} << 20;

}  // namespace

std::size_t RemoteFile::read_at(std::int64_t offset, std::span<char> into) const {
  const std::lock_guard lock(mutex_);
  std::size_t done = 0;
  while (done < into.size() && offset < size()) {
    if (offset < start_ || offset >= start_ + std::ssize(window_)) {
      load(offset, static_cast<std::int64_t>(into.size() - done));
    }
    const std::size_t count = window_.copy(&into[done], into.size() - done, offset - start_);
    done += count;
    offset += static_cast<std::int64_t>(count);
  }
  return done;
}

// Replaces the window with one that starts at `offset`. If the reads are sequential, it also starts
// to fetch the window after that.
void RemoteFile::load(std::int64_t offset, std::int64_t wanted) const {
  const bool follows = offset == start_ + std::ssize(window_);
  const std::int64_t length =
      follows ? length_after(offset, std::ssize(window_))
              : std::min(std::clamp(wanted, kLeastRequest, kLargestRequest), size() - offset);
  start_ = -1;
  window_ = {};
  std::string_view bytes;
  try {
    bytes = fetch(offset, length);
  } catch (const StoreError& error) {
    // The cause may be that the file has changed: a store refuses a range that a shorter file no
    // longer has, or a version that has gone. check_version() then throws a clearer error.
    if (!error.is_transient()) check_version();
    throw;
  }
  if (std::ssize(bytes) != length) {
    check_version();
    throw IoError(fmt::format("{} gave {} bytes for the {} at offset {}", path_, bytes.size(),
                              length, offset));
  }
  const std::int64_t next = offset + length;
  if (follows && next < std::min(end_, size())) prefetch(next, length_after(next, length));
  start_ = offset;
  window_ = bytes;
}

void RemoteFile::check_version() const {
  const std::optional<FileVersion> now = files_.version(path_);
  if (!now) throw IoError(path_ + " has changed: it was removed while it was read");
  check_same_version(path_, version_, *now, "it was opened");
}

// The size of the sequential request at `offset`, after one of `previous` bytes.
std::int64_t RemoteFile::length_after(std::int64_t offset, std::int64_t previous) const {
  // A reader goes a little past its split, to the end of its last record. So requests stop just
  // after end_, and grow again only if the reader keeps going.
  const std::int64_t expected = std::max(end_ - offset + kLeastRequest, offset - end_);
  const std::int64_t doubled = std::clamp(2 * previous, kLeastRequest, kLargestRequest);
  return std::min({doubled, std::max(expected, kLeastRequest), size() - offset});
}

}  // namespace iskra::detail
