// A resumed run keeps an earlier checkpoint only if its files are as they were, and if all tasks of
// its job have been taken up. A task that has run again may have seen other rows, which the RDD's
// cache then holds too. Otherwise the run writes a new checkpoint, into a folder of its own.
#include "driver/rdd/checkpoint_files.h"

#include "driver/journal/journal.h"
#include "storage/fs/parallel.h"

namespace iskra::detail {
namespace {

// What the journal says of one checkpoint. Each field is written before anything relies on it.
struct CheckpointNote {
  std::string folder;
  std::optional<Fingerprint> parts;    // Of the tasks' results. It is written before the commit.
  std::optional<Fingerprint> version;  // It is written after the commit.
};
ISKRA_RECORD(CheckpointNote, folder, parts, version)

// Ends a save whose folder may hold the parts of other attempts.
class PartsDiffer : public Error {
 public:
  PartsDiffer() : Error("the checkpoint's tasks have run again") {}
};

Fingerprint version_of(const std::string& folder, int partitions) {
  const FileSystem& files = file_system_for(folder);
  std::vector<std::pair<std::int64_t, std::string>> versions(partitions);
  in_parallel_if_remote(files, versions.size(), [&](std::size_t part) {
    const std::string path = child_path(folder, part_name(static_cast<int>(part)));
    if (const auto version = files.version(path)) versions[part] = {version->size, version->tag};
  });
  return fingerprint_of(versions);
}

CheckpointFiles save_with_journal(Journal& journal, const Node& node, const std::string& stem,
                                  const WriteCheckpoint& write) {
  const Fingerprint key = node.identity.fingerprint;
  CheckpointNote note;
  if (const std::optional<std::string> kept = journal.note(key))
    note = decoded<CheckpointNote>(*kept);
  const auto start_anew = [&](std::string_view reason) {
    if (!note.folder.empty()) {
      journal.announce_loss(
          fmt::format("the checkpoint in {} is written again, since {}", note.folder, reason));
    }
    note = {stem + "-" + random_token(4)};
    journal.set_note(key, encoded(note));
  };
  Session::JobKind kind = Session::JobKind::kSave;
  const auto write_and_compare = [&](const Staging& staging) {
    std::vector<std::string> results = write(staging, kind);
    const Fingerprint parts = fingerprint_of(results);
    if (std::exchange(note.parts, parts).value_or(parts) != parts) throw PartsDiffer();
    journal.set_note(key, encoded(note));
    return results;
  };

  if (parent_path(note.folder) != parent_path(stem))
    start_anew("the checkpoint folder has changed");
  if (note.version && note.version != version_of(note.folder, node.partitions)) {
    start_anew("its files have been changed or removed");
  }
  try {
    node.session->saves().save({note.folder}, write_and_compare);
  } catch (const PartsDiffer&) {
    start_anew("some of its tasks could not be resumed");
    kind = Session::JobKind::kSaveAgain;
    node.session->saves().save({note.folder}, write_and_compare);
  }
  note.version = version_of(note.folder, node.partitions);
  journal.set_note(key, encoded(note));
  return {note.folder, *note.version};
}

}  // namespace

CheckpointFiles save_checkpoint_files(const Node& node, const WriteCheckpoint& write) {
  Session& session = *node.session;
  const std::string folder =
      fmt::format("{}/rdd-{}", session.checkpoint_dir().value_or(""), raw(node.id));
  if (Journal* const journal = session.journal()) {
    return save_with_journal(*journal, node, folder, write);
  }
  session.saves().save(
      {folder}, [&](const Staging& staging) { return write(staging, Session::JobKind::kSave); });
  return {folder};
}

}  // namespace iskra::detail
