// What a node of the lineage keeps for the journal; see fingerprints.h.
#pragma once

#include "core/plan/fingerprint.h"

namespace iskra::detail {

struct NodeIdentity {
  Fingerprint fingerprint{};
  // The records come from a table of this stage, so their order follows from a slot's memory.
  bool has_table_order = false;
};

}  // namespace iskra::detail
