// How an executor gets bulk data from other processes: shuffle blocks, cached blocks, map outputs
// that it takes over, and broadcasts. It keeps idle connections for the next request. Any thread
// may call it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/net/blocks/pieces.h"
#include "core/net/connection.h"
#include "core/protocol.pb.h"

namespace iskra::detail {

// Reads an answer from the bytes of the wire, wherever those are.
class PieceReader : public Pieces {
 public:
  PieceHeader next() final;
  std::string_view take(Buffer<char>& room) final;

 protected:
  virtual void read(std::span<char> into) = 0;
  // Called when the answer's kEnd has been read.
  virtual void on_end() {}

 private:
  std::uint32_t size_ = 0;
};

class Fetcher {
 public:
  explicit Fetcher(std::string secret) : secret_(std::move(secret)) {}

  struct Question {
    const wire::Peer* peer;
    wire::Request request;
  };

  // Sends each request to its peer, and returns the answers in the same order. All the peers are
  // reached at once, so any number of them takes three round trips at most: TCP's, TLS's and the
  // request's. The answer of a peer that cannot be reached throws when it is read. The answers must
  // not outlive the fetcher.
  std::vector<std::unique_ptr<Pieces>> ask(std::span<const Question> questions,
                                           const Client::OnWait& on_wait);
  std::unique_ptr<Pieces> ask(const wire::Peer& peer, wire::Request request,
                              const Client::OnWait& on_wait);

  // Sends a request for each true that `fill` returns, and then waits for the one answer. Throws
  // IoError.
  void upload(const wire::Peer& peer, const std::function<bool(wire::Request&)>& fill,
              const Client::OnWait& on_wait);

 private:
  class Answer;

  std::vector<Client::Outcome> connect(std::span<const Question> questions,
                                       const Client::OnWait& on_wait);
  void keep_idle(int peer, std::unique_ptr<Client> client);

  const std::string secret_;
  std::mutex mutex_;
  std::multimap<int, std::unique_ptr<Client>> idle_;  // By executor.
};

}  // namespace iskra::detail
