#include "driver/rdd/save.h"

#include <regex>

#include "driver/journal/journal.h"
#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "storage/commit/overwrite_guard.h"
#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"
#include "storage/table/table_logs.h"

namespace iskra::detail {
namespace {

// Whether a save has made the name: part-00000, or Hadoop's part-m-00000 or part-r-00000, then any
// id, and then only the endings of formats and codecs.
bool is_part_name(std::string_view name) {
  static const std::regex kPart(
      R"(part-([mr]-)?\d{5,9}(-[\da-f-]{16,42})?)"
      R"((\.(c\d{3}|txt|csv|json|parquet|gz|bz2|deflate|zst|zstd|snappy|lz4)){0,3})");
  return std::regex_match(name.begin(), name.end(), kPart);
}

// What lies directly in a save's destination.
struct OldFiles {
  OldFiles(const FileSystem& files, const std::string& folder) {
    const std::optional<Entry> found = files.find(folder);
    if (!found || !found->is_folder) return;
    for (const Entry& child : files.children(folder)) {
      const std::string name(name_of(child));
      const bool is_checksum = name.starts_with('.') && name.ends_with(".crc");
      const std::string subject = is_checksum ? name.substr(1, name.size() - sizeof ".crc") : name;
      const bool is_part = !child.is_folder && is_part_name(subject);
      if (is_part) parts.push_back(name);
      has_others |= !is_part && subject != kSuccessName && name != kTemporaryName &&
                    name != kUpdatesName && name != kReceiptsName;
    }
  }

  std::vector<std::string> parts;  // With Hadoop's checksums of them.
  bool has_others = false;
};

// Outside Kubernetes a program may be edited between two runs, so it is a part of the fingerprint.
std::string fingerprint_of_save(const Sink& sink, const SaveFormat& format) {
  const Journal* const journal = sink.node->session->journal();
  return to_hex(fingerprint_of(sink.node->identity.fingerprint, sink.function, format.arguments,
                               format.compression, format.partitioning,
                               journal != nullptr ? journal->program() : Fingerprint{}));
}

// Whether the next job on this RDD leaves something that later jobs use: map output, cached
// partitions or a checkpoint. The program may count on that, and remove an input after the job.
bool leaves_data(const NodePtr& rdd) {
  const Snapshot lineage = snapshot(rdd);
  const std::lock_guard lock(rdd->session->lineage);
  return std::ranges::any_of(lineage.nodes, [](const NodePtr& node) {
    return node->definition->writes_shuffle() || node->level != StorageLevel::kNone ||
           node->checkpoint != Node::Checkpoint::kNone;
  });
}

}  // namespace

void run_save(const Sink& sink, const SaveFormat& format) {
  check_on_driver("an RDD was used");
  const bool replaces_partitions = sink.mode == SaveMode::kOverwritePartitions;
  if (format.compression == Compression::kSnappy)
    throw_usage(sink.call, "Snappy is only for Parquet");
  if (replaces_partitions && format.partitioning.columns.empty()) {
    throw_usage(sink.call,
                "SaveMode::kOverwritePartitions needs the option partition_by; to replace all that "
                "the folder holds, use SaveMode::kOverwrite");
  }
  const FileSystem& files = file_system_for(sink.folder);
  const std::string folder = files.resolve(sink.folder);
  check_save_is_outside_logged_tables(files, folder);

  // This comes first, since it clears what earlier attempts have left. The folder may hold anything
  // that the job has saved since, and a save that will not be committed needs no checks.
  Saves& saves = sink.node->session->saves();
  const bool is_replay = saves.is_next_committed(folder);

  // Other files can only stay if the save changes the folder in place.
  const bool swaps_parts = format.replaces_only_parts && OldFiles(files, folder).has_others;
  const SaveMode mode = swaps_parts ? SaveMode::kAppend : sink.mode;
  const bool overwrites = mode == SaveMode::kOverwrite;

  const Listings kept =
      overwrites || replaces_partitions || swaps_parts ? inputs_of(sink.node) : Listings();
  std::vector<const Listing*> inputs;
  for (const auto& listing : kept) inputs.push_back(listing.get());
  const bool has_saved_there = !inputs.empty() && saves.has_saved(folder);
  const auto check_destination = [&] {
    if (is_replay) return;
    if (overwrites) check_overwrite(folder, inputs, has_saved_there);
    if (overwrites && format.replaces_only_parts && OldFiles(files, folder).has_others)
      throw IoError("cannot overwrite " + folder + ": another file has appeared there meanwhile");
    if (is_update(sink.mode)) format.partitioning.check_fits(files, folder, format.ending);
  };
  const auto find_replaced = [&](const std::vector<StagedPart>& parts) {
    check_destination();  // Another job may have made the table meanwhile.
    std::vector<std::string> old;
    if (replaces_partitions) old = format.partitioning.files_replaced_by(files, folder, parts);
    if (swaps_parts) old = OldFiles(files, folder).parts;
    check_replaced_partitions(folder, old, inputs);
    return old;
  };
  check_destination();
  const Saves::Destination destination{
      .path = folder,
      .mode = mode,
      .ending = format.ending + extension_of(format.compression),
      .find_replaced = find_replaced,
      .asked_mode = sink.mode,
      .call = describe(define(sink.call, NodeKind::kSource, sink.function, {}, 0)),
      .content = fingerprint_of_save(sink, format),
      .needs_job = !is_replay || leaves_data(sink.node)};
  const bool has_run = saves.save(destination, [&](const Staging& staging) {
    const SaveArguments arguments{staging, format.compression, format.arguments,
                                  format.partitioning};
    std::vector<std::string> parts =
        run_save_job(sink.node, sink.call, sink.function, shipped(arguments));
    if (overwrites) check_destination();  // A file may have appeared meanwhile.
    return parts;
  });
  // The job would have taken an id, and later RDDs should have the ids that they had before.
  if (!has_run) sink.node->session->next_rdd();
}

}  // namespace iskra::detail
