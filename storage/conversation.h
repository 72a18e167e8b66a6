// What the engine and iskra-connector say to each other. The engine passes the connector one end of
// a new socket for each request. A message is a u32 size, a Say, and that many bytes.
#pragma once

#include <iskra/detail/schema.h>

#include <functional>

#include "core/file.h"
#include "storage/file_system.h"

namespace iskra::detail {

// Programs and images are built apart, so a connector goes on serving every earlier version.
inline constexpr std::uint32_t kConnectorVersion = 1;

// The connector's descriptor on which the sockets arrive. It exits when the engine's end closes.
inline constexpr int kControlDescriptor = 3;

enum class Say : std::uint8_t {
  // Requests. Each holds the version, and then these arguments. After the arrow is what kDone
  // holds.
  kFind,          // url -> optional<Entry>
  kList,          // url -> vector<Entry>
  kRead,          // url, size, ByteRange -> the bytes
  kCreate,        // url. The engine goes on with kData, and then kDone.
  kCopy,          // url, size, url, the largest size that the server copies
  kRemove,        // url, whether it is a folder
  kRowGroups,     // size, Column -> vector<ByteRange>
  kReadParquet,   // size, Column, the row group's start, buffer bytes. kData holds frames.
  kWriteParquet,  // Column, Compression, row group bytes. kData holds the file.

  // From the connector, for an ByteRange of the Parquet file, or for a frame to save. The engine
  // answers
  // with kData, which is empty after the last frame.
  kWant,
  kData,
  kDone,
  kFailed,  // With the cause.
};

using ByteRange = std::pair<std::int64_t, std::int64_t>;  // An offset and a length.
ISKRA_RECORD(Entry, path, size, is_folder)

// One end of a request's socket. One thread uses it.
class Conversation {
 public:
  // The other end has closed. It is no Error, so that it is not mistaken for the store's.
  struct Cut {};

  struct Message {
    Say say;
    std::string_view bytes;  // They live until the next message.
  };

  // `on_wait` is called now and then while the other end is silent, and may throw.
  explicit Conversation(Descriptor socket, std::function<void()> on_wait = {})
      : socket_(std::move(socket)), on_wait_(std::move(on_wait)) {}

  void send(Say say, std::string_view bytes = {});
  // A message of exactly that size goes into `room`.
  Message receive(std::span<char> room = {});

 private:
  void write(std::string_view bytes);
  void read(std::span<char> into);
  void await(short events);

  Descriptor socket_;
  std::function<void()> on_wait_;
  Buffer<char> received_;
};

// Returns false if the other end has closed.
bool send_descriptor(int socket, const Descriptor& passed);
std::optional<Descriptor> receive_descriptor(int socket);

}  // namespace iskra::detail
