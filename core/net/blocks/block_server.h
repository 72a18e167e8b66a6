// Serves bulk data. Executors have such a server for each other, and the driver one for them.
#pragma once

#include <functional>
#include <memory>

#include "core/net/blocks/pieces.h"
#include "core/net/connection.h"
#include "core/os/blob_store.h"
#include "core/protocol.pb.h"

namespace iskra::detail {

// The most data in one part of an upload.
inline constexpr std::size_t kUploadPartBytes = std::size_t{1} << 20;

// Answers the requests of one connection, or returns null for one that gets no answer. It runs on
// the network's thread, so it must leave all reading of files to the Pieces, which a worker thread
// drains. An Error that it throws becomes the answer.
using Responder = std::function<std::unique_ptr<Pieces>(wire::Request& request)>;

// Each connection gets its own copy of `responder`.
std::unique_ptr<Server> serve_blocks(const std::string& host, const std::string& secret,
                                     Responder responder);

// An answer of `size` bytes, which `read` copies out of something that it keeps alive.
std::unique_ptr<Pieces> pieces_of_bytes(
    std::function<std::uint64_t()> size,
    std::function<void(std::uint64_t offset, std::span<char> into)> read);

// The answer for a broadcast. Throws IoError if `blob` is null.
std::unique_ptr<Pieces> pieces_of(std::shared_ptr<const Blob> blob);

}  // namespace iskra::detail
