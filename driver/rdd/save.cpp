#include "driver/rdd/save.h"

#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "storage/commit/overwrite_guard.h"
#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"
#include "storage/table/table_logs.h"

namespace iskra::detail {

void run_save(const Sink& sink, const SaveFormat& format) {
  check_on_driver("an RDD was used");
  const bool overwrites = sink.mode == SaveMode::kOverwrite;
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

  Saves& saves = sink.node->session->saves();
  const Listings kept = overwrites || replaces_partitions ? inputs_of(sink.node) : Listings();
  std::vector<const Listing*> inputs;
  for (const auto& listing : kept) inputs.push_back(listing.get());
  const bool has_saved_there = !inputs.empty() && saves.has_saved(folder);
  const auto check_destination = [&] {
    if (overwrites) check_overwrite(folder, inputs, has_saved_there);
    if (is_update(sink.mode)) format.partitioning.check_fits(files, folder, format.ending);
  };
  const auto find_replaced = [&](const std::vector<StagedPart>& parts) {
    check_destination();  // Another job may have made the table meanwhile.
    if (!replaces_partitions) return std::vector<std::string>();
    std::vector<std::string> old = format.partitioning.files_replaced_by(files, folder, parts);
    check_replaced_partitions(folder, old, inputs);
    return old;
  };
  check_destination();
  saves.save({folder, sink.mode, format.ending + extension_of(format.compression), find_replaced},
             [&](const Staging& staging) {
               const SaveArguments arguments{staging, format.compression, format.arguments,
                                             format.partitioning};
               std::vector<std::string> parts =
                   run_action(sink.node, sink.call, sink.function, shipped(arguments),
                              all_partitions(sink.node));
               if (overwrites) check_destination();  // A file may have appeared meanwhile.
               return parts;
             });
}

}  // namespace iskra::detail
