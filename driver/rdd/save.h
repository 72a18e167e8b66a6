// The driver's side of a save, whatever its format.
#pragma once

#include <iskra/detail/plan/node.h>

#include "storage/table/partitioning.h"

namespace iskra::detail {

struct SaveFormat {
  std::string ending{};  // Of each file's name, without that of its compression.
  Compression compression = Compression::kNone;  // Of each file as a whole.
  std::string arguments{};                       // The struct that the format's writer reads.
  Partitioning partitioning{};
  // With SaveMode::kOverwrite: whether all but the part files of earlier saves must stay.
  bool replaces_only_parts = false;
};

// Runs a job whose tasks write parts, and commits them.
void run_save(const Sink& sink, const SaveFormat& format);

}  // namespace iskra::detail
