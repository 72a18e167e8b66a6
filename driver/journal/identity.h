// Which journal is an application's own, and whether its program is the one that wrote there.
#pragma once

#include "core/settings.h"
#include "driver/cluster/pod_setup.h"
#include "driver/journal/script.h"
#include "driver/journal/segment.h"

namespace iskra::detail {

struct JournalIdentity {
  // The name follows from the program's name, its arguments and its `app.` settings, from how many
  // applications with a journal this process has had before, and from the uid of an IskraJob.
  JournalKey key;
  Fingerprint program{};       // Of its code, with every library that it has loaded.
  std::optional<int> attempt;  // In the driver of an IskraJob.
};

// Call it once for each application. Throws IoError if the program cannot be read.
JournalIdentity identify_application(const Settings& settings, const std::optional<Script>& script,
                                     const std::optional<JobAttempt>& job);

}  // namespace iskra::detail
