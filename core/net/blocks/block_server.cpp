#include "core/net/blocks/block_server.h"

#include <iskra/codec.h>
#include <iskra/error.h>

#include <optional>

namespace iskra::detail {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} << 10;
constexpr std::size_t kLongestError = 4096;

// Turns an answer into the bytes of the wire, a chunk at a time.
class AnswerWriter {
 public:
  explicit AnswerWriter(std::unique_ptr<Pieces> pieces) : pieces_(std::move(pieces)) {}
  explicit AnswerWriter(const Error& refusal) : refusal_(refusal.what()) {}

  std::string_view next_chunk() {
    chunk_.clear();
    if (refusal_) fail(*std::exchange(refusal_, std::nullopt));
    try {
      while (pieces_ && chunk_.size() < kChunkBytes) add_piece();
    } catch (const Error& error) {
      fail(error.what());
    }
    return chunk_.bytes();
  }

 private:
  void add_piece() {
    const PieceHeader header = pieces_->next();
    if (header.kind != PieceKind::kEnd) return add(header, pieces_->take(room_));
    add(header, {});
    pieces_.reset();
  }

  void fail(std::string_view message) {
    add({PieceKind::kFailed}, message.substr(0, kLongestError));
    pieces_.reset();
  }

  void add(PieceHeader header, std::string_view bytes) {
    header.size = static_cast<std::uint32_t>(bytes.size());
    chunk_.write_bytes({reinterpret_cast<const char*>(&header), sizeof header});
    chunk_.write_bytes(bytes);
  }

  std::unique_ptr<Pieces> pieces_;  // Null once the answer has ended.
  std::optional<std::string> refusal_;
  Buffer<char> room_;
  Writer chunk_;
};

class Handler final : public ChannelHandler {
 public:
  Handler(std::shared_ptr<Channel> channel, Responder responder)
      : channel_(std::move(channel)), responder_(std::move(responder)) {}

  void on_message(std::string_view message) override {
    wire::Request request;
    if (!request.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
      throw IoError("it sent a malformed request");
    }
    std::shared_ptr<AnswerWriter> answer;
    try {
      std::unique_ptr<Pieces> pieces = responder_(request);
      if (!pieces) return;
      answer = std::make_shared<AnswerWriter>(std::move(pieces));
    } catch (const Error& refusal) {
      answer = std::make_shared<AnswerWriter>(refusal);
    }
    channel_->stream([answer] { return answer->next_chunk(); });
  }

 private:
  std::shared_ptr<Channel> channel_;
  Responder responder_;
};

class BytePieces final : public Pieces {
 public:
  BytePieces(std::function<std::uint64_t()> size,
             std::function<void(std::uint64_t, std::span<char>)> read)
      : size_(std::move(size)), read_(std::move(read)) {}

  PieceHeader next() override {
    offset_ += length_;
    length_ = static_cast<std::uint32_t>(std::min<std::uint64_t>(size_() - offset_, kChunkBytes));
    return {length_ == 0 ? PieceKind::kEnd : PieceKind::kData, length_};
  }

  std::string_view take(Buffer<char>& room) override {
    char* const bytes = room.room_for(length_);
    read_(offset_, {bytes, length_});
    return {bytes, length_};
  }

 private:
  std::function<std::uint64_t()> size_;
  std::function<void(std::uint64_t, std::span<char>)> read_;
  std::uint64_t offset_ = 0;
  std::uint32_t length_ = 0;
};

}  // namespace

std::unique_ptr<Server> serve_blocks(const std::string& host, const std::string& secret,
                                     Responder responder) {
  return std::make_unique<Server>(host, secret, 2 * kUploadPartBytes,
                                  [responder = std::move(responder)](auto channel) {
                                    return std::make_unique<Handler>(std::move(channel), responder);
                                  });
}

std::unique_ptr<Pieces> pieces_of_bytes(
    std::function<std::uint64_t()> size,
    std::function<void(std::uint64_t offset, std::span<char> into)> read) {
  return std::make_unique<BytePieces>(std::move(size), std::move(read));
}

std::unique_ptr<Pieces> pieces_of(std::shared_ptr<const Blob> blob) {
  if (!blob) throw IoError("the broadcast is gone");
  const std::uint64_t size = blob->size();
  return pieces_of_bytes(
      [size] { return size; },
      [blob = std::move(blob)](auto offset, auto into) { blob->read(offset, into); });
}

}  // namespace iskra::detail
