// Finds the frames of one reduce partition among all the map outputs that an executor holds of a
// shuffle, at a cost that follows the frames and not the number of outputs.
//
// Each output has an index by reduce partition. Asking each of them for each partition would cost
// maps times reducers, so this inverts them, a *page* of neighbouring partitions at a time. A page
// is built when it is first needed, by one pass over the outputs, and is then kept in a
// SpillableFile. For each partition it has a section:
//
//   { u32 output, u32 size, u64 offset, and the frame itself if it is copied }... | u64 checksum
//
// If the outputs are too many to stay open, small frames are copied into the page, which saves
// opening a file for each.
//
// An index is for one set of outputs; the store makes a new one when that changes. Any thread may
// call it.
#pragma once

#include <mutex>
#include <optional>

#include "core/base/ids.h"
#include "core/net/blocks/pieces.h"
#include "executor/blocks/block_file.h"

namespace iskra::detail {

struct StoredOutput {
  int map = 0;  // The first of the map partitions that it holds.
  AttemptId attempt{};
  std::shared_ptr<SpillableFile> file;
  std::optional<BlockIndex> index;  // If it is known without reading the file.
};

// What one output adds to the digest of a set of outputs. Digests are sums, so that those of two
// sets add up to that of their union.
std::uint64_t digest_of(AttemptId attempt);

// Which blocks a reader wants.
struct BlockQuery {
  int partition = 0;
  int first_map = 0;
  int end_map = 0;
  std::uint64_t expected_digest = 0;
};

class ShuffleIndex : public std::enable_shared_from_this<ShuffleIndex> {
 public:
  // Pages go to `path` if `memory` has no room for them. Building one takes about `page_bytes`
  // twice over.
  ShuffleIndex(std::vector<StoredOutput> outputs, std::string path, MemoryPool& memory,
               std::size_t page_bytes);

  // The stored frames that the query wants, ordered by map. They may come from attempts that the
  // driver has rejected, so the reader must check each. No file is read until the first is taken.
  std::unique_ptr<Pieces> read(const BlockQuery& query);

 private:
  class Blocks;
  class PageBuilder;

  // An output whose index or frames could not be read for a page.
  struct Unreadable {
    std::uint32_t output;
    std::string reason;
  };
  struct Page {
    std::uint64_t offset = 0;
    std::vector<std::uint64_t> starts;  // Of each partition's section, and then the page's size.
    std::vector<Unreadable> unreadable;
  };

  // Reads a partition's section, without its checksum, and returns the page that holds it.
  const Page& read_section(int partition, Buffer<char>& into);
  void lay_out_pages();

  std::vector<StoredOutput> outputs_;  // Ordered by map.
  std::uint64_t digest_ = 0;
  const std::string path_;
  MemoryPool& memory_;
  const std::size_t page_bytes_;

  std::mutex mutex_;  // Guards the members below, and the outputs' indexes.
  std::uint64_t partitions_ = 0;
  std::uint64_t page_width_ = 0;  // In partitions. It is zero until the pages are laid out.
  bool copies_small_frames_ = false;
  std::vector<std::optional<Page>> pages_;
  std::shared_ptr<SpillableFile> file_;
};

}  // namespace iskra::detail
