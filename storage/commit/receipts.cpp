#include "storage/commit/receipts.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>
#include <unistd.h>

#include <chrono>

#include "core/base/log.h"
#include "storage/commit/local_output.h"
#include "storage/fs/parallel.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

constexpr int kDaysKept = 30;

constexpr std::array<std::pair<SaveMode, std::string_view>, 4> kModeNames{
    {{SaveMode::kErrorIfExists, "create"},
     {SaveMode::kOverwrite, "overwrite"},
     {SaveMode::kAppend, "append"},
     {SaveMode::kOverwritePartitions, "replace"}}};
using ModeName = decltype(kModeNames)::value_type;

const RemoteFileSystem* as_store(const FileSystem& files) {
  return dynamic_cast<const RemoteFileSystem*>(&files);
}

}  // namespace

std::optional<Receipt> Receipt::parse(std::string_view name) try {
  const auto [key, ordinal, mode, call, order, day, content, files, revision, effects] =
      split<10>(name, '-');
  const auto* const known = std::ranges::find(kModeNames, mode, &ModeName::second);
  if (known == kModeNames.end()) return std::nullopt;
  Receipt receipt{std::string(key),     iskra::parse<int>(ordinal), known->first,
                  std::string(call),    order == "ordered",         iskra::parse<int>(day),
                  std::string(content), std::string(files),         iskra::parse<int>(revision),
                  effects == "counted"};
  if (receipt.name() != name) return std::nullopt;
  return receipt;
} catch (const ParseError&) {
  return std::nullopt;
}

std::string Receipt::name() const {
  return fmt::format("{}-{}-{}-{}-{}-{}-{}-{}-{}-{}", key, ordinal,
                     std::ranges::find(kModeNames, mode, &ModeName::first)->second, call,
                     is_ordered ? "ordered" : "unordered", day, content, files, revision,
                     has_accumulated ? "counted" : "plain");
}

int Receipt::today() {
  const auto now = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  return static_cast<int>(now.time_since_epoch().count());
}

bool Receipt::has_expired() const { return day < today() - kDaysKept; }

Receipt Receipt::after_overwrite(std::string_view overwriting) const {
  if (overwriting.starts_with(key) || files == kUnknown) return *this;
  Receipt outdated = *this;
  outdated.files = kUnknown;
  ++outdated.revision;
  return outdated;
}

std::vector<Receipt> receipts_in(const FileSystem& files, const std::string& destination) {
  std::vector<Receipt> receipts;
  for (const Entry& entry : files.children(child_path(destination, kReceiptsName))) {
    if (std::optional<Receipt> found = Receipt::parse(name_of(entry)))
      receipts.push_back(std::move(*found));
  }
  return receipts;
}

void write_receipt(const FileSystem& files, const std::string& destination, const std::string& name,
                   Sync sync) {
  const std::string folder = child_path(destination, kReceiptsName);
  if (const RemoteFileSystem* const store = as_store(files))
    return store->write_small(child_path(folder, name), {});
  create_empty_files(folder, {name}, destination, sync);
}

void remove_receipt(const FileSystem& files, const std::string& destination,
                    const std::string& name, Sync sync) {
  const std::string folder = child_path(destination, kReceiptsName);
  const std::string path = child_path(folder, name);
  if (const RemoteFileSystem* const store = as_store(files)) return store->remove({path});
  if (unlink(path.c_str()) == 0) {
    if (sync == Sync::kOn) sync_folder(folder);
  } else if (errno != ENOENT) {
    throw_errno("cannot remove " + path);
  }
}

void outdate_receipts(const FileSystem& files, const std::string& destination,
                      std::string_view overwriting) {
  const std::vector<Receipt> receipts = receipts_in(files, destination);
  in_parallel_if_remote(files, receipts.size(), [&](std::size_t i) {
    const std::string name = receipts[i].after_overwrite(overwriting).name();
    if (name == receipts[i].name()) return;
    write_receipt(files, destination, name, Sync::kOn);
    remove_receipt(files, destination, receipts[i].name(), Sync::kOn);
  });
}

void prune_receipts(const FileSystem& files, const std::string& destination,
                    const std::function<bool(const Receipt&)>& is_unwanted) try {
  std::vector<Receipt> receipts = receipts_in(files, destination);
  const std::size_t kept = std::erase_if(receipts, std::not_fn(is_unwanted));
  in_parallel_if_remote(files, receipts.size(), [&](std::size_t i) {
    remove_receipt(files, destination, receipts[i].name(), Sync::kOff);
  });
  if (kept != 0 || receipts.empty()) return;
  const std::string folder = child_path(destination, kReceiptsName);
  if (const RemoteFileSystem* const store = as_store(files)) return store->remove_if_empty(folder);
  rmdir(folder.c_str());
} catch (const IoError& error) {
  log(LogLevel::kWarn, "receipts of saves stay in {}: {}", destination, error.what());
}

}  // namespace iskra::detail
