// An executor's stores and its block server, without its slots, for tests of the data path.
#pragma once

#include "executor/blocks/block_service.h"

namespace iskra::test {

struct Holder {
  static constexpr const char* kLoopback = "127.0.0.1";
  static constexpr const char* kSecret = "secret";

  Holder(int id, const std::string& folder, std::uint64_t memory = std::uint64_t{64} << 20)
      : services({.id = id,
                  .memory = memory,
                  .scratch_parent = folder,
                  .host = kLoopback,
                  .secret = kSecret,
                  .driver = detail::wire::Peer()},
                 detail::Settings(Conf()), nullptr) {
    services.self.set_port(server->port());
  }

  // Publishes a map output with these frames, each for a reduce partition, and returns its path.
  std::string write(int shuffle, int map, std::int64_t attempt, int reduce_partitions,
                    const std::vector<std::pair<int, std::string>>& frames) {
    const detail::ShuffleId id{shuffle};
    std::uint64_t written = 0;
    detail::BlockFileWriter writer(services.shuffles.create(id, detail::AttemptId{attempt}),
                                   reduce_partitions, 0, false, written);
    for (const auto& [partition, frame] : frames) writer.add_frame(partition, frame);
    writer.finish_with_index();
    services.shuffles.publish(id, {map, detail::AttemptId{attempt}, writer.file(), std::nullopt});
    return writer.file()->path();
  }

  detail::Services services;
  std::unique_ptr<detail::Server> server =
      detail::serve_blocks(kLoopback, kSecret, detail::executor_responder(services));
};

}  // namespace iskra::test
