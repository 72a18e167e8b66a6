// Blocks between executors. A request names blocks, and the answer is each in turn: its stored
// frames after their sizes, then a zero size. A size of kBlockError is followed by a message. Each
// size comes with its complement, since a damaged one could end a block early.
//
// The asker reads an answer only when it needs the block, so TCP's window both prefetches and
// caps the bytes in flight.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/net/connection.h"
#include "core/protocol.pb.h"
#include "executor/cache/block_cache.h"
#include "executor/shuffle/shuffle_store.h"

namespace iskra::detail {

// The most blocks that one request names.
inline constexpr int kMostBlocksPerRequest = 4096;

inline std::span<const std::int64_t> as_span(
    const google::protobuf::RepeatedField<std::int64_t>& list) {
  return {list.data(), static_cast<std::size_t>(list.size())};
}

// Serves the stores, which must outlive it.
std::unique_ptr<Server> serve_blocks(const std::string& host, const std::string& secret,
                                     ShuffleStore& shuffles, BlockCache& cache);

// Idle connections to other executors. Any thread may call it.
class PeerPool {
 public:
  explicit PeerPool(std::string secret) : secret_(std::move(secret)) {}

  std::unique_ptr<Client> take(const wire::Peer& peer, const Client::OnWait& on_wait);
  void give_back(int peer, std::unique_ptr<Client> client);

 private:
  std::string secret_;
  std::mutex mutex_;
  std::multimap<int, std::unique_ptr<Client>> idle_;
};

// One request to one peer, and the reading of its answer. Its calls throw IoError.
class BlockRequest {
 public:
  BlockRequest(PeerPool& pool, const wire::Peer& peer, const wire::Fetch& request,
               Client::OnWait on_wait);

  // The current block's next stored frame, in `into`. An empty one ends the block.
  std::string_view next_frame(Buffer<char>& into);

 private:
  std::uint32_t read_size();

  PeerPool& pool_;
  int peer_;
  int blocks_left_;
  Client::OnWait on_wait_;
  std::unique_ptr<Client> client_;
};

}  // namespace iskra::detail
