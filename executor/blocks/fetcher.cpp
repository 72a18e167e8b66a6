#include "executor/blocks/fetcher.h"

#include <iskra/error.h>

#include "core/os/resources.h"
#include "engine/frame.h"

namespace iskra::detail {

PieceHeader PieceReader::next() {
  PieceHeader header;
  read({reinterpret_cast<char*>(&header), sizeof header});
  if (header.kind > PieceKind::kFailed || header.size > kMaxFrameBytes + kFrameHeaderBytes) {
    throw IoError("the peer sent a malformed answer");
  }
  size_ = header.size;
  if (header.kind == PieceKind::kFailed) {
    Buffer<char> room;
    throw IoError(std::string(take(room)));
  }
  if (header.kind == PieceKind::kEnd) on_end();
  return header;
}

std::string_view PieceReader::take(Buffer<char>& room) {
  char* const bytes = room.room_for(size_);
  read({bytes, size_});
  return {bytes, size_};
}

// Its connection serves another request only if the answer was read to its end.
class Fetcher::Answer final : public PieceReader {
 public:
  Answer(Fetcher& fetcher, int peer, Client::Outcome connection, Client::OnWait on_wait)
      : fetcher_(fetcher),
        peer_(peer),
        connection_(std::move(connection)),
        on_wait_(std::move(on_wait)) {}

  // A failure shows when the answer is read.
  void send(const wire::Request& request) {
    try {
      if (connection_.client) connection_.client->send(request.SerializeAsString(), on_wait_);
    } catch (const IoError& error) {
      connection_ = {nullptr, error.what()};
    }
  }

 private:
  void read(std::span<char> into) override {
    if (!connection_.client) throw IoError(connection_.error);
    connection_.client->read(into, on_wait_);
  }
  void on_end() override { fetcher_.keep_idle(peer_, std::move(connection_.client)); }

  Fetcher& fetcher_;
  int peer_;
  Client::Outcome connection_;
  Client::OnWait on_wait_;
};

std::vector<Client::Outcome> Fetcher::connect(std::span<const Question> questions,
                                              const Client::OnWait& on_wait) {
  std::vector<Client::Outcome> connections(questions.size());
  std::vector<Endpoint> unconnected;
  {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < questions.size(); ++i) {
      const wire::Peer& peer = *questions[i].peer;
      if (auto idle = idle_.extract(peer.id())) {
        connections[i].client = std::move(idle.mapped());
      } else {
        unconnected.push_back({peer.host(), static_cast<std::uint16_t>(peer.port())});
      }
    }
  }
  if (unconnected.empty()) return connections;
  std::vector<Client::Outcome> fresh = Client::connect_all(unconnected, secret_, on_wait);
  auto next = fresh.begin();
  for (Client::Outcome& connection : connections) {
    if (!connection.client) connection = std::move(*next++);
  }
  return connections;
}

std::vector<std::unique_ptr<Pieces>> Fetcher::ask(std::span<const Question> questions,
                                                  const Client::OnWait& on_wait) {
  std::vector<Client::Outcome> connections = connect(questions, on_wait);
  std::vector<std::unique_ptr<Pieces>> answers;
  for (std::size_t i = 0; i < questions.size(); ++i) {
    auto answer = std::make_unique<Answer>(*this, questions[i].peer->id(),
                                           std::move(connections[i]), on_wait);
    answer->send(questions[i].request);
    answers.push_back(std::move(answer));
  }
  return answers;
}

std::unique_ptr<Pieces> Fetcher::ask(const wire::Peer& peer, wire::Request request,
                                     const Client::OnWait& on_wait) {
  const Question question{&peer, std::move(request)};
  return std::move(ask({&question, 1}, on_wait).front());
}

void Fetcher::upload(const wire::Peer& peer, const std::function<bool(wire::Request&)>& fill,
                     const Client::OnWait& on_wait) {
  Question question{&peer, {}};
  Answer answer(*this, peer.id(), std::move(connect({&question, 1}, on_wait).front()), on_wait);
  while (fill(question.request)) answer.send(question.request);
  answer.next();
}

void Fetcher::keep_idle(int peer, std::unique_ptr<Client> client) {
  static const std::size_t kMostIdle = std::min<std::size_t>(descriptor_limit() / 4, 1024);
  const std::lock_guard lock(mutex_);
  if (idle_.size() >= kMostIdle) idle_.erase(idle_.begin());  // That of the oldest executor.
  idle_.emplace(peer, std::move(client));
}

}  // namespace iskra::detail
