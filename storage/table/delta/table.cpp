#include "storage/table/delta/table.h"

#include <fmt/core.h>
#include <iskra/text.h>

#include "storage/formats/parquet/footers.h"
#include "storage/formats/parquet/row_group.h"
#include "storage/fs/address.h"
#include "storage/fs/parallel.h"
#include "storage/table/table_logs.h"

namespace iskra::detail::delta {
namespace {

// The files in _delta_log. Their names are a version of 20 digits, and then one of these:
//
//   .json                                        a commit
//   .checkpoint.parquet                          a checkpoint
//   .checkpoint.0000000001.0000000003.parquet    the first of a checkpoint's three parts
//   .checkpoint.UUID.json or .parquet            a checkpoint of the feature v2Checkpoint
struct LogFiles {
  explicit LogFiles(const std::vector<Entry>& entries) {
    constexpr std::size_t kVersionDigits = 20;
    constexpr std::size_t kPartDigits = 10;
    // By their version and their number of parts, since several writers may each have begun one.
    std::map<std::pair<std::int64_t, std::int64_t>, std::vector<std::string>> begun;
    for (const Entry& entry : entries) {
      const Fields pieces = split(name_of(entry), '.');
      const std::vector<std::string_view> words(pieces.begin(), pieces.end());
      const std::optional<std::int64_t> version = number(words.front(), kVersionDigits);
      if (!version || words.size() < 2 || entry.is_folder) continue;
      if (words.size() == 2 && words[1] == "json") commits[*version] = entry.path;
      if (words[1] != "checkpoint") continue;
      has_v2_checkpoint |= words.size() == 4;
      if (words.back() != "parquet") continue;
      if (words.size() == 3) begun[{*version, 1}] = {entry.path};
      if (const auto parts = words.size() == 5 ? number(words[3], kPartDigits) : std::nullopt) {
        begun[{*version, *parts}].push_back(entry.path);
      }
    }
    for (auto& [key, paths] : begun) {
      if (std::ssize(paths) == key.second) checkpoints[key.first] = std::move(paths);
    }
  }

  static std::optional<std::int64_t> number(std::string_view word, std::size_t digits) {
    std::int64_t value = 0;
    const char* const end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, value);
    if (word.size() != digits || stop != end || error != std::errc() || value < 0) return {};
    return value;
  }

  // -1 if the log is empty.
  [[nodiscard]] std::int64_t latest() const {
    return std::max(commits.empty() ? -1 : commits.rbegin()->first,
                    checkpoints.empty() ? -1 : checkpoints.rbegin()->first);
  }

  std::map<std::int64_t, std::string> commits;
  std::map<std::int64_t, std::vector<std::string>> checkpoints;  // Only the complete ones.
  bool has_v2_checkpoint = false;
};

}  // namespace

Table::Table(const std::string& path, std::optional<std::int64_t> version)
    : files_(file_system_for(path)), folder_(files_.resolve(path)) {
  try {
    read_log(version);
    snapshot_.check_is_readable();
  } catch (const ParseError& error) {
    throw_unreadable(error.what());
  }
}

void Table::throw_unreadable(std::string_view cause) const {
  throw IoError(fmt::format("cannot read the Delta table {}: {}", folder_, cause));
}

void Table::read_log(std::optional<std::int64_t> version) {
  const LogFiles log(files_.children(child_path(folder_, kDeltaLogName)));
  if (log.latest() < 0) {
    throw_unreadable(files_.find(folder_) ? "it has no _delta_log with a commit; for plain Parquet "
                                            "files, use parquet_file"
                                          : "there is no such folder");
  }
  const std::int64_t wanted = version.value_or(log.latest());
  if (wanted > log.latest()) {
    throw_unreadable(fmt::format("it has no version {}; its latest is {}", wanted, log.latest()));
  }
  const auto after = log.checkpoints.upper_bound(wanted);
  const auto* const checkpoint = after == log.checkpoints.begin() ? nullptr : &*std::prev(after);
  std::vector<std::string> commits;
  for (std::int64_t done = checkpoint != nullptr ? checkpoint->first : -1; done < wanted; ++done) {
    const auto commit = log.commits.find(done + 1);
    if (commit == log.commits.end()) {
      throw_unreadable(
          log.has_v2_checkpoint
              ? "it uses the table feature \"v2Checkpoint\", which Iskra cannot read"
              : fmt::format("version {} needs commit {}, which its log does not have any more",
                            wanted, done + 1));
    }
    commits.push_back(commit->second);
  }

  if (checkpoint != nullptr) {
    for (const std::string& part : checkpoint->second) read_checkpoint(part);
  }
  constexpr std::size_t kFetchedAtOnce = 16;
  for (std::size_t first = 0; first < commits.size(); first += kFetchedAtOnce) {
    std::vector<std::string> texts(std::min(kFetchedAtOnce, commits.size() - first));
    in_parallel_if_remote(files_, texts.size(),
                          [&](std::size_t i) { texts[i] = read_whole_file(commits[first + i]); });
    for (std::size_t i = 0; i < texts.size(); ++i) {
      try {
        snapshot_.apply_commit(texts[i]);
      } catch (const ParseError& error) {
        throw_unreadable(fmt::format("{} is damaged: {}", commits[first + i], error.what()));
      }
    }
  }
}

void Table::read_checkpoint(const std::string& path) {
  constexpr std::size_t kBufferBytes = std::size_t{16} << 20;
  const TableQuery query = TableQuery::of(row_of<Action>(), {}, {});
  for (const RowGroupSummary& group : read_footer(path, query, {}).groups) {
    RowGroup batches(nullptr, {path, open_file(path)}, group.start, query, {}, kBufferBytes);
    for (ColumnBatch batch; !(batch = batches.next()).rows.empty();) {
      std::vector<Action> actions(batch.rows.size());
      load_records(batch.columns, batch.rows, actions.data());
      for (Action& action : actions) snapshot_.apply(std::move(action));
    }
  }
}

std::string Table::schema() const try {
  return snapshot_.schema();
} catch (const ParseError& error) {
  throw_unreadable(error.what());
}

Column Table::with_names(Column row) const try {
  snapshot_.name_columns(row);
  return row;
} catch (const ParseError& error) {
  throw_unreadable(error.what());
}

Listing Table::list(const TableQuery& query) const try {
  snapshot_.check_columns(query);
  Listing listing{.roots = {{folder_}}};
  for (auto& [path, given] : snapshot_.files_for(query)) {
    const bool is_absolute =
        path.starts_with('/') || path.starts_with("file:") || !Address::scheme_of(path).empty();
    listing.files.push_back(
        {is_absolute ? file_system_for(path).resolve(path) : child_path(folder_, path)});
    listing.given.push_back(std::move(given));
  }
  listing.versions.resize(listing.files.size());
  in_parallel_if_remote(files_, listing.files.size(), [&](std::size_t index) {
    FileInfo& file = listing.files[index];
    std::optional<FileVersion> version = file_system_for(file.path).version(file.path);
    if (!version)
      throw_unreadable(file.path + " is gone; has VACUUM removed this version's files?");
    file.size = version->size;
    listing.versions[index] = std::move(*version);
  });
  return listing;
} catch (const ParseError& error) {
  throw_unreadable(error.what());
}

}  // namespace iskra::detail::delta
