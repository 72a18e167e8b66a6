#include "executor/services.h"

#include <fmt/core.h>

#include "core/os/resources.h"

namespace iskra::detail {
namespace {

// A peer that is silent must be found out before the task that waits for it is blamed.
std::chrono::milliseconds fetch_timeout(const Settings& settings) {
  if (settings.task_timeout.count() == 0) return settings.network_timeout;
  return std::min(settings.network_timeout, settings.task_timeout / 2);
}

wire::Peer peer_of(const ExecutorOptions& options) {
  wire::Peer peer;
  peer.set_id(options.id);
  peer.set_host(options.host);
  peer.set_node(options.node);
  return peer;
}

// A quarter of the descriptors, for all slots together. A join reads two shuffles at once.
std::size_t connections_for(int slots) {
  return std::clamp<std::size_t>(descriptor_limit() / 8 / slots, 8, 256);
}

}  // namespace

Services::Services(const ExecutorOptions& options, const Settings& settings, Executor::Send send)
    : self(peer_of(options)),
      budget(options.memory, options.slots, settings.storage_fraction),
      compress(settings.compress),
      network_timeout(fetch_timeout(settings)),
      connections_per_fetch(connections_for(options.slots)),
      scratch(options.scratch_parent),
      storage_memory(budget.cache_bytes()),
      staging_memory(budget.read_ahead_bytes() / 4),
      shuffles({.folder = options.shared_folder.empty() ? scratch.path() : options.shared_folder,
                .scratch_folder = scratch.path(),
                .output_memory = options.driver ? nullptr : &storage_memory,
                .index_bytes = budget.read_ahead_bytes()}),
      cache(scratch.path(), storage_memory, settings.compress),
      fetcher(options.secret),
      broadcasts(scratch.path(), options.driver, fetcher, std::move(send)) {}

std::shared_ptr<SpillableFile> Services::new_staging_file() {
  return SpillableFile::create(fmt::format("{}/fetched-{}", scratch.path(), staging_files++),
                               SpillableFile::Naming::kAnonymous, &staging_memory);
}

}  // namespace iskra::detail
