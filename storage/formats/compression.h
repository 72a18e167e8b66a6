// gzip, bzip2, zstd and zlib's own format, as streams. One thread uses each of these objects.
#pragma once

#include <iskra/formats.h>

#include "storage/fs/file_system.h"

namespace iskra::detail {

// By the name's ending. Throws IoError for a kind that cannot be read.
Compression compression_of(const std::string& path);
std::string ending_of(Compression compression);

class Coder {
 public:
  virtual ~Coder() = default;

  // Moves both ranges past what it has read and written. Returns true when a stream is whole; the
  // next call starts another. A compressor ends its stream only if `last`. Throws ParseError.
  virtual bool step(std::string_view& in, std::span<char>& out, bool last) = 0;

  // Appends what becomes of `in`. A decompressor throws ParseError if its last stream is cut
  // short, or if `out` passes `most` bytes.
  void run(std::string_view in, Buffer<char>& out, bool last = true, std::size_t most = SIZE_MAX);
};

// Neither takes kNone or kSnappy.
std::unique_ptr<Coder> make_compressor(Compression compression);
std::unique_ptr<Coder> make_decompressor(Compression compression);

// The content of all the streams in a file, to be read from front to back.
std::unique_ptr<ReadableFile> decompressed(std::unique_ptr<ReadableFile> file, std::string path,
                                           Compression compression);
std::unique_ptr<PartFile> compressed(std::unique_ptr<PartFile> file, Compression compression);

}  // namespace iskra::detail
