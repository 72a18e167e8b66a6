// Lets one run at a time use a journal, and gives that run its number.
//
// A run writes a file with a higher number than all that it finds, and then looks again, so of two
// that start at once, at least one sees the other. What it does about the run before it depends on
// how it can tell that this one is dead:
//
//   On a volume     The live run holds a lock, which the kernel frees when its process ends.
//   On a store      The live run keeps rewriting its file. A newcomer watches that for a lease.
//   In an IskraJob  The operator starts a driver only when it has given up the one before.
//
// In the last two cases, the earlier run may only have been frozen or cut off. It finds the later
// claim at its next renewal, and stops. Its writes until then do no harm, because no two runs use
// the same name for a file, and entries count only where they fit; see resumption.h.
//
// The Journal owns it, and calls it from one thread at a time. Its calls throw IoError.
#pragma once

#include <chrono>

#include "core/os/file.h"
#include "driver/journal/folder.h"

namespace iskra::detail {

class Claim {
 public:
  static constexpr std::chrono::seconds kRenewalPeriod{1};

  // Throws if another run is live. `attempt` is that of an IskraJob's driver, from 1 on. `folder`
  // must outlive the claim.
  Claim(const JournalFolder& folder, std::optional<int> attempt);

  // Counts from 0.
  [[nodiscard]] int run() const { return run_; }

  enum class State : std::uint8_t { kHeld, kTakenOver, kRemoved };
  // Call it every kRenewalPeriod.
  State renew();

  // Spares the next run its wait.
  void release();

 private:
  bool try_lock();
  void await_lease_expiry(const std::string& name) const;
  [[nodiscard]] State state() const;
  [[noreturn]] void throw_busy() const;

  const JournalFolder& folder_;
  Descriptor lock_;
  bool has_lease_ = false;
  int run_ = 0;
  std::string name_;
  std::int64_t renewals_ = 0;
};

}  // namespace iskra::detail
