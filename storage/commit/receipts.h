// Receipts, by which a later attempt of a job knows the saves that an earlier one has committed.
//
// A receipt is an empty file in DESTINATION/.iskra-saves, whose name says all that there is to
// know. It appears as a part of its save's commit, so once any commit that was cut off has been
// finished or undone, the receipt exists if and only if the save has been applied. Later saves keep
// the receipts that they find, even when they overwrite the folder, until those expire.
// docs/storage.md has the format.
#pragma once

#include "storage/fs/file_system.h"

namespace iskra::detail {

inline constexpr std::string_view kReceiptsName = ".iskra-saves";

struct Receipt {
  static constexpr const char* kUnknown = "none";

  // Returns nothing for a name that is not a receipt's.
  static std::optional<Receipt> parse(std::string_view name);
  [[nodiscard]] std::string name() const;

  // The number of days since 1970.
  static int today();

  // Whether it is so old that another job's save may drop it.
  [[nodiscard]] bool has_expired() const;

  // What becomes of it when a save overwrites its folder. `overwriting` is the name of that save's
  // receipt, or empty. Another job's new files may have the old names and sizes, and must not pass
  // for this save's.
  [[nodiscard]] Receipt after_overwrite(std::string_view overwriting) const;

  std::string key;  // Stands for one job and one destination.
  int ordinal = 0;  // How many saves the job had begun into that destination before this one.
  SaveMode mode = SaveMode::kErrorIfExists;
  std::string call;                // A hash of the operation and of its place in the program.
  bool is_ordered = true;          // Whether one thread has made all the job's saves there so far.
  int day = 0;                     // When the save began, as today() counts.
  std::string content = kUnknown;  // A hash of its job's fingerprint.
  std::string files = kUnknown;    // A hash of its parts' names and sizes.
  // How often a later attempt has replaced its output. Of one ordinal, the highest revision counts.
  int revision = 0;
  bool has_accumulated = false;  // Whether its job has added to an accumulator.
};

// The receipts of all jobs in a destination.
std::vector<Receipt> receipts_in(const FileSystem& files, const std::string& destination);

// Both can be repeated.
void write_receipt(const FileSystem& files, const std::string& destination, const std::string& name,
                   Sync sync);
void remove_receipt(const FileSystem& files, const std::string& destination,
                    const std::string& name, Sync sync);

// Replaces each receipt with its after_overwrite(). It can be repeated.
void outdate_receipts(const FileSystem& files, const std::string& destination,
                      std::string_view overwriting);

// Removes the receipts that `is_unwanted` picks, and their folder if that leaves it empty. They are
// in nobody's way, so a failure is only a warning.
void prune_receipts(const FileSystem& files, const std::string& destination,
                    const std::function<bool(const Receipt&)>& is_unwanted);

}  // namespace iskra::detail
