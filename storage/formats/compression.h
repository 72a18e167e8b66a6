// Streaming compression and decompression in gzip, bzip2, zstd and zlib's own format ("deflate").
// One thread uses each of these objects.
#pragma once

#include <iskra/formats.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// The compression that a file name's ending implies. Throws IoError for one that Iskra cannot read,
// such as .xz.
Compression compression_of(const std::string& path);
// The file name ending for a compression, such as ".gz". It is empty if there is none.
std::string extension_of(Compression compression);

// A compressor or a decompressor. A "stream" here is one complete compressed unit, such as a gzip
// member, and a file may hold several in a row.
class Coder {
 public:
  virtual ~Coder() = default;

  // Does some of the work, and advances `in` and `out` past what it has read and written. Returns
  // true when a stream is complete; the next call starts another. A compressor ends its stream only
  // if `last` is set. Throws ParseError for damaged input.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;

  // Processes all of `in`, and appends the result to `out`. A decompressor throws ParseError if its
  // last stream is cut short, or if `out` grows beyond `most` bytes.
  void run(std::string_view in, Buffer<char>& out, bool last = true, std::size_t most = SIZE_MAX);
};

// Neither of these two functions takes Compression::kNone or Compression::kSnappy.
std::unique_ptr<Coder> make_compressor(Compression compression);
std::unique_ptr<Coder> make_decompressor(Compression compression);

// Wraps a compressed file so that reads give the content of all its streams. It is for reading
// from front to back. `path` is for messages.
std::unique_ptr<ReadableFile> decompressed(std::unique_ptr<ReadableFile> file, std::string path,
                                           Compression compression);
// Wraps a file so that what is written to it is compressed. With kNone, it returns `file` itself.
std::unique_ptr<PartFile> compressed(std::unique_ptr<PartFile> file, Compression compression);

}  // namespace iskra::detail
