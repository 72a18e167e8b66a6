#include "executor/shared/broadcast_cache.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <iskra/error.h>

#include "core/os/resources.h"
#include "engine/running_task.h"

namespace iskra::detail {
namespace {

// Past its container's limit the process would be killed, with no word of why.
void check_fits(std::uint64_t footprint) {
  constexpr std::uint64_t kWorthChecking = std::uint64_t{4} << 20;
  if (footprint < kWorthChecking) return;
  const std::uint64_t limit = available_memory();
  const std::uint64_t used = anonymous_memory();
  if (used + footprint + kWorthChecking <= limit) return;
  throw Error(
      fmt::format("a broadcast needs about {} MiB, and this executor already uses {} of its "
                  "container's {} MiB. "
                  "Give each executor more memory, or use a join in place of the broadcast",
                  footprint >> 20, used >> 20, limit >> 20));
}

}  // namespace

std::shared_ptr<void> BroadcastCache::get(BroadcastId id, BroadcastDecoder decode, JobId job,
                                          const Task& task, const Client::OnWait& on_wait) {
  std::unique_lock lock(mutex_);
  task.check_cancelled();  // Its job may have ended, and would then never leave `uses_`.
  uses_[job].insert(id);
  std::shared_ptr<Entry>& known = entries_[id];
  if (!known) known = std::make_shared<Entry>();
  const std::shared_ptr<Entry> entry = known;
  ++entry->getters;
  const absl::Cleanup leave = [&] {
    if (!lock) lock.lock();
    if (--entry->getters == 0 && entry->is_dropped) entries_.erase(id);
    lock.unlock();  // Freeing the entry may take long.
  };
  lock.unlock();
  std::shared_ptr<void> value = entry->value.get(task, [&] {
    (void)release_unused();
    const std::shared_ptr<const Blob> bytes = load(id, *entry, task, on_wait);
    check_fits(entry->footprint);
    return decode_broadcast(*bytes, decode);
  });
  lock.lock();
  decoded_.insert(id);
  return value;
}

void BroadcastCache::pin(BroadcastId id) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry != entries_.end()) entry->second->is_pinned = true;
}

std::shared_ptr<const Blob> BroadcastCache::load(BroadcastId id, Entry& entry, const Task& task,
                                                 const Client::OnWait& on_wait) {
  if (!driver_) {
    const EncodedBroadcast found = find_broadcast(id);
    if (!found.bytes) throw_broadcast_gone();
    entry.footprint = found.footprint;
    return found.bytes;
  }
  // Only the task that makes the value changes `bytes`, so it may read them without the lock.
  while (!entry.bytes) {
    const wire::BroadcastSource source = ask_driver(id, entry, task);
    if (source.from_case() == wire::BroadcastSource::FROM_NOT_SET) throw_broadcast_gone();
    auto outcome = wire::BroadcastFetched::ABANDONED;
    const absl::Cleanup free_source = [&] {
      if (!source.has_data()) report(id, outcome);
    };
    entry.footprint = source.footprint();
    check_fits(entry.footprint);
    const std::shared_ptr<Blob> bytes = blobs_.create(source.size());
    if (!fetch(source, *bytes, on_wait)) {
      outcome = wire::BroadcastFetched::SOURCE_FAILED;
      continue;
    }
    const std::lock_guard lock(mutex_);
    entry.bytes = bytes;
    outcome = wire::BroadcastFetched::STORED;
  }
  return entry.bytes;
}

wire::BroadcastSource BroadcastCache::ask_driver(BroadcastId id, Entry& entry, const Task& task) {
  std::unique_lock lock(mutex_);
  asking_[id] = &entry;
  entry.source.reset();
  const absl::Cleanup stop_asking = [&] {
    if (!lock) lock.lock();
    if (asking_[id] == &entry) asking_.erase(id);
  };
  lock.unlock();
  wire::ToDriver request;
  request.set_want_broadcast(raw(id));
  send_(std::move(request));
  lock.lock();
  await_or_cancel(answered_, lock, task, [&] { return entry.source.has_value(); });
  return std::move(*entry.source);
}

bool BroadcastCache::fetch(const wire::BroadcastSource& source, Blob& into,
                           const Client::OnWait& on_wait) {
  if (source.has_data()) {
    into.write(0, source.data());
    return true;
  }
  wire::Request request;
  request.set_broadcast(source.id());
  const std::unique_ptr<Pieces> answer =
      fetcher_.ask(source.has_peer() ? source.peer() : *driver_, request, on_wait);
  Buffer<char> room;
  for (std::uint64_t offset = 0;;) {
    std::string_view piece;
    try {
      const bool has_ended = answer->next().kind == PieceKind::kEnd;
      if (has_ended && offset == into.size()) return true;
      if (!has_ended) piece = answer->take(room);
      if (has_ended || piece.size() > into.size() - offset) throw IoError("it has another size");
    } catch (const IoError& error) {
      if (source.has_peer()) return false;
      throw IoError(fmt::format("cannot fetch a broadcast from the driver: {}", error.what()));
    }
    into.write(offset, piece);
    offset += piece.size();
    on_wait(std::chrono::milliseconds(0));
  }
}

void BroadcastCache::report(BroadcastId id, wire::BroadcastFetched::Outcome outcome) {
  wire::ToDriver message;
  message.mutable_broadcast_fetched()->set_id(raw(id));
  message.mutable_broadcast_fetched()->set_outcome(outcome);
  send_(std::move(message));
}

void BroadcastCache::deliver(wire::BroadcastSource source) {
  const BroadcastId id{source.id()};
  std::unique_lock lock(mutex_);
  if (const auto asking = asking_.extract(id)) {
    asking.mapped()->source = std::move(source);
    answered_.notify_all();
  } else if (source.has_peer() || source.has_driver()) {
    lock.unlock();
    report(id, wire::BroadcastFetched::ABANDONED);
  }
}

std::shared_ptr<const Blob> BroadcastCache::stored(BroadcastId id) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? nullptr : entry->second->bytes;
}

BroadcastCache::Released BroadcastCache::drop(BroadcastId id) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry == entries_.end()) return {};
  Released released{entry->second->value.release()};
  // While a task fetches it, the entry stays, so that no second task asks the driver at once.
  entry->second->is_dropped = true;
  if (entry->second->getters == 0) released.push_back(std::move(entries_.extract(entry).mapped()));
  return released;
}

BroadcastCache::Released BroadcastCache::end_job(JobId job) {
  const std::lock_guard lock(mutex_);
  const auto ended = uses_.extract(job);
  return release_unused_except(ended ? ended.mapped() : std::set<BroadcastId>());
}

BroadcastCache::Released BroadcastCache::release_unused() {
  const std::lock_guard lock(mutex_);
  return release_unused_except({});
}

BroadcastCache::Released BroadcastCache::release_unused_except(
    const std::set<BroadcastId>& spared) {
  Released released;
  std::erase_if(decoded_, [&](BroadcastId id) {
    const auto uses_it = [id](const auto& job) { return job.second.contains(id); };
    if (spared.contains(id) || std::ranges::any_of(uses_, uses_it)) return false;
    if (const auto entry = entries_.find(id);
        entry != entries_.end() && !entry->second->is_pinned) {
      released.push_back(entry->second->value.release());
    }
    return true;
  });
  return released;
}

}  // namespace iskra::detail
