#include "executor/shuffle/block_transfer.h"

#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

namespace iskra::detail {
namespace {

constexpr std::uint32_t kBlockError = ~std::uint32_t{0};
constexpr std::size_t kLongestError = 4096;
constexpr std::size_t kChunkBytes = std::size_t{256} << 10;
constexpr std::size_t kMostRequestBytes = std::size_t{64} << 10;
constexpr std::size_t kMostIdleConnections = 256;

// Produces the answer to one request, a chunk at a time.
class Answer {
 public:
  Answer(wire::Fetch request, ShuffleStore& shuffles, BlockCache& cache)
      : request_(std::move(request)),
        blocks_(std::max(request_.attempts_size(), 1)),
        outputs_(shuffles, ShuffleId{request_.rdd()}, request_.partition(),
                 as_span(request_.attempts())),
        shuffles_(shuffles),
        cache_(cache) {}

  std::string_view next_chunk() {
    chunk_.clear();
    try {
      while (done_ < blocks_ && chunk_.size() < kChunkBytes) add_frame();
    } catch (const Error& error) {
      const std::string_view message = std::string_view(error.what()).substr(0, kLongestError);
      add_size(kBlockError);
      add(message);
      done_ = blocks_;
    }
    return chunk_.bytes();
  }

 private:
  void add_size(std::uint32_t size) {
    chunk_.write(size);
    chunk_.write(~size);
  }

  void add(std::string_view bytes) {
    add_size(static_cast<std::uint32_t>(bytes.size()));
    chunk_.write_bytes(bytes);
  }

  void add_frame() {
    const std::string_view frame = request_.attempts().empty() ? next_cached()
                                   : request_.whole_file()     ? next_piece()
                                                               : next_of_map_output();
    add(frame);
    if (frame.empty()) ++done_;
  }

  std::string_view next_of_map_output() {
    if (!outputs_.in_block()) outputs_.start(done_);
    return outputs_.next_frame();
  }

  std::string_view next_piece() {
    if (!file_)
      file_ =
          File::open(shuffles_.path(ShuffleId{request_.rdd()}, AttemptId{request_.attempts(0)}));
    char* const piece = piece_.room_for(kChunkBytes);
    const std::size_t size = file_->read_at(offset_, {piece, kChunkBytes});
    offset_ += size;
    return {piece, size};
  }

  std::string_view next_cached() {
    if (!cached_) {
      const BlockPtr block =
          cache_.find({RddId{request_.rdd()}, request_.partition(), request_.checksum()});
      if (!block) throw IoError("the block is no longer cached");
      cached_ = read_stored_frames(block);
    }
    return as_text(cached_->next());
  }

  wire::Fetch request_;
  int blocks_;
  int done_ = 0;
  MapOutputReader outputs_;
  ShuffleStore& shuffles_;
  BlockCache& cache_;
  StreamPtr cached_;
  std::optional<File> file_;
  std::uint64_t offset_ = 0;
  Buffer<char> piece_;
  Writer chunk_;
};

class BlockHandler final : public ChannelHandler {
 public:
  BlockHandler(std::shared_ptr<Channel> channel, ShuffleStore& shuffles, BlockCache& cache)
      : channel_(std::move(channel)), shuffles_(shuffles), cache_(cache) {}

  void on_message(std::string_view message) override {
    wire::Fetch request;
    if (!request.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
      throw IoError("it sent a malformed request");
    }
    auto answer = std::make_shared<Answer>(std::move(request), shuffles_, cache_);
    channel_->stream([answer] { return answer->next_chunk(); });
  }

 private:
  std::shared_ptr<Channel> channel_;
  ShuffleStore& shuffles_;
  BlockCache& cache_;
};

}  // namespace

std::unique_ptr<Server> serve_blocks(const std::string& host, const std::string& secret,
                                     ShuffleStore& shuffles, BlockCache& cache) {
  return std::make_unique<Server>(host, secret, kMostRequestBytes, [&](auto channel) {
    return std::make_unique<BlockHandler>(std::move(channel), shuffles, cache);
  });
}

std::unique_ptr<Client> PeerPool::take(const wire::Peer& peer, const Client::OnWait& on_wait) {
  {
    const std::lock_guard lock(mutex_);
    if (auto idle = idle_.extract(peer.id())) return std::move(idle.mapped());
  }
  return std::make_unique<Client>(peer.host(), peer.port(), secret_, on_wait);
}

void PeerPool::give_back(int peer, std::unique_ptr<Client> client) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() >= kMostIdleConnections) idle_.erase(idle_.begin());  // The oldest executor's.
  idle_.emplace(peer, std::move(client));
}

BlockRequest::BlockRequest(PeerPool& pool, const wire::Peer& peer, const wire::Fetch& request,
                           Client::OnWait on_wait)
    : pool_(pool),
      peer_(peer.id()),
      blocks_left_(std::max(request.attempts_size(), 1)),
      on_wait_(std::move(on_wait)),
      client_(pool.take(peer, on_wait_)) {
  client_->send(request.SerializeAsString(), on_wait_);
}

std::uint32_t BlockRequest::read_size() {
  std::array<std::uint32_t, 2> size{};
  client_->read({reinterpret_cast<char*>(size.data()), sizeof size}, on_wait_);
  if (size[0] != ~size[1]) throw_damaged("the peer's answer");
  return size[0];
}

std::string_view BlockRequest::next_frame(Buffer<char>& into) {
  const std::uint32_t size = read_size();
  if (size == kBlockError) {
    std::string message(std::min<std::size_t>(read_size(), kLongestError), 0);
    client_->read(message, on_wait_);
    throw IoError(message);
  }
  if (size > kMaxFrameBytes + kFrameHeaderBytes) throw IoError("the peer sent an oversized frame");
  char* const frame = into.room_for(size);
  client_->read({frame, size}, on_wait_);
  if (size == 0 && --blocks_left_ == 0) pool_.give_back(peer_, std::move(client_));
  return {frame, size};
}

}  // namespace iskra::detail
