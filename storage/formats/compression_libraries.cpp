// zlib, ISA-L, bzip2 and zstd, each behind the Coder interface of compression.h. ISA-L only reads
// gzip, which it does much faster than zlib.
#define ZLIB_CONST
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <iskra/error.h>
#include <zlib.h>
#include <zstd.h>

#include "storage/formats/compression.h"

namespace iskra::detail {
namespace {

// One step of zlib, ISA-L or bzip2, whose streams have fields of the same names. They count in 32
// bits, so a step gets at most 1 GiB, and `call` is told whether that is all of the input.
template <class Library, class Call>
int step_with(Library& stream, std::string_view& in, std::span<char>& out, Call call) {
  constexpr std::size_t kMost = std::size_t{1} << 30;
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  const unsigned offered = stream.avail_in = std::min(in.size(), kMost);
  const unsigned room = stream.avail_out = std::min(out.size(), kMost);
  const int result = call(offered == in.size());
  in.remove_prefix(offered - stream.avail_in);
  out = out.subspan(room - stream.avail_out);
  return result;
}

class Zlib final : public Coder {
 public:
  Zlib(bool compresses, bool gzip) : compresses_(compresses) {
    constexpr int kMemoryLevel = 8;
    const int window = MAX_WBITS + (gzip ? 16 : 0);
    const int result = compresses ? deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                                                 window, kMemoryLevel, Z_DEFAULT_STRATEGY)
                                  : inflateInit2(&stream_, window);
    if (result != Z_OK) throw std::bad_alloc();
  }
  ~Zlib() override {
    if (compresses_) {
      deflateEnd(&stream_);
    } else {
      inflateEnd(&stream_);
    }
  }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const int result = step_with(stream_, in, out, [&](bool all) {
      return compresses_ ? deflate(&stream_, last && all ? Z_FINISH : Z_NO_FLUSH)
                         : inflate(&stream_, Z_NO_FLUSH);
    });
    if (!has_ended(result)) return false;
    if (compresses_) {
      deflateReset(&stream_);
    } else {
      inflateReset(&stream_);
    }
    return true;
  }

  // Reads no further than the end of a stream's header, and returns whether it has got there. The
  // next call then starts another stream.
  bool skip_header(std::string_view& in, std::span<char> out) {
    constexpr int kBeforeBlock = 128;
    has_ended(step_with(stream_, in, out, [&](bool) { return inflate(&stream_, Z_BLOCK); }));
    if ((std::exchange(stream_.data_type, 0) & kBeforeBlock) == 0) return false;
    inflateReset(&stream_);
    return true;
  }

 private:
  // Throws ParseError if zlib's result is an error.
  bool has_ended(int result) const {  // NOLINT(modernize-use-nodiscard)
    if (result == Z_OK || result == Z_BUF_ERROR) return false;
    if (result != Z_STREAM_END) throw ParseError(stream_.msg ? stream_.msg : zError(result));
    return true;
  }

  bool compresses_;
  z_stream stream_{};
};

// ISA-L 2.30 misreads a header that arrives in pieces, so zlib reads those. It also reads past the
// end of a stream in zlib's own format, so it is not used for that.
class GzipReader final : public Coder {
 public:
  bool step(std::string_view& in, std::span<char>& out, bool /*last*/) override {
    if (!in_body_) {
      if (!header_.skip_header(in, out)) return false;
      isal_inflate_init(&body_);
      body_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    const int result = step_with(body_, in, out, [&](bool) { return isal_inflate(&body_); });
    if (result == ISAL_INCORRECT_CHECKSUM) throw ParseError("a stream does not match its checksum");
    if (result != ISAL_DECOMP_OK) throw ParseError("a block cannot be decoded");
    in_body_ = body_.block_state != ISAL_BLOCK_FINISH;
    return !in_body_;
  }

 private:
  Zlib header_{/*compresses=*/false, /*gzip=*/true};
  inflate_state body_{};
  bool in_body_ = false;
};

class Bzip2 final : public Coder {
 public:
  explicit Bzip2(bool compresses) : compresses_(compresses) { start(); }
  ~Bzip2() override { end(); }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    const int result = step_with(stream_, in, out, [&](bool all) {
      return compresses_ ? BZ2_bzCompress(&stream_, last && all ? BZ_FINISH : BZ_RUN)
                         : BZ2_bzDecompress(&stream_);
    });
    if (result == BZ_MEM_ERROR) throw std::bad_alloc();
    if (result == BZ_DATA_ERROR_MAGIC) throw ParseError("a stream has no bzip2 header");
    if (result < 0) throw ParseError("a block does not match its checksum");
    if (result != BZ_STREAM_END) return false;
    end();
    start();
    return true;
  }

 private:
  void start() {
    constexpr int kLargestBlocks = 9;
    const int result = compresses_ ? BZ2_bzCompressInit(&stream_, kLargestBlocks, 0, 0)
                                   : BZ2_bzDecompressInit(&stream_, 0, 0);
    if (result != BZ_OK) throw std::bad_alloc();
  }
  void end() {
    if (compresses_) {
      BZ2_bzCompressEnd(&stream_);
    } else {
      BZ2_bzDecompressEnd(&stream_);
    }
  }

  bool compresses_;
  bz_stream stream_{};
};

class Zstd final : public Coder {
 public:
  explicit Zstd(bool compresses)
      : compressor_(compresses ? ZSTD_createCCtx() : nullptr, &ZSTD_freeCCtx),
        decompressor_(compresses ? nullptr : ZSTD_createDCtx(), &ZSTD_freeDCtx) {
    if (!compressor_ && !decompressor_) throw std::bad_alloc();
    if (compresses) ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  }

  bool step(std::string_view& in, std::span<char>& out, bool last) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t left = compressor_ ? ZSTD_compressStream2(compressor_.get(), &to, &from,
                                                                last ? ZSTD_e_end : ZSTD_e_continue)
                                         : ZSTD_decompressStream(decompressor_.get(), &to, &from);
    if (ZSTD_isError(left) != 0) throw ParseError(ZSTD_getErrorName(left));
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    return left == 0 && (last || decompressor_);
  }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> decompressor_;
};

std::unique_ptr<Coder> make_coder(Compression compression, bool compresses) {
  if (compression == Compression::kBzip2) return std::make_unique<Bzip2>(compresses);
  if (compression == Compression::kZstd) return std::make_unique<Zstd>(compresses);
  if (compression == Compression::kGzip && !compresses) return std::make_unique<GzipReader>();
  return std::make_unique<Zlib>(compresses, compression == Compression::kGzip);
}

}  // namespace

void Coder::run(std::string_view in, Buffer<char>& out, bool last, std::size_t most) {
  constexpr std::size_t kRoom = std::size_t{64} << 10;
  for (bool whole = false; !in.empty() || (last && !whole);) {
    std::span<char> room(out.room_for(kRoom), kRoom);
    const std::size_t offered = in.size();
    whole = step(in, room, last);
    out.extend_to(room.data());
    if (!whole && offered == 0 && room.size() == kRoom) throw ParseError("a stream is cut short");
    if (out.size() > most) throw ParseError("a stream holds more than a task has memory for");
  }
}

std::unique_ptr<Coder> make_compressor(Compression compression) {
  return make_coder(compression, true);
}

std::unique_ptr<Coder> make_decompressor(Compression compression) {
  return make_coder(compression, false);
}

}  // namespace iskra::detail
