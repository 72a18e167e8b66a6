// Gives each node of the lineage, and each job, the fingerprint under which the journal and the
// receipts of saves know it. The Session owns it, and any thread may call it.
//
// A node's fingerprint covers its operator, its captures, its input, its parents' fingerprints and
// every broadcast that it could refer to. It leaves out the node's id, so that a run may skip a
// part of the program or take its threads in another order. Nodes that are alike in all that are
// still told apart, by counting them: a journal is no cache, and a function that is not
// deterministic gives each of them other rows.
#pragma once

#include <map>
#include <mutex>

#include "core/plan/plan.h"
#include "core/settings.h"
#include "driver/journal/node_identity.h"
#include "driver/journal/script.h"

namespace iskra::detail {

class Fingerprints {
 public:
  Fingerprints(const Settings& settings, const std::optional<Script>& script);

  // `input`, if there is one, stands for the splits of a source.
  NodeIdentity of_node(const NodeDefinition& node, const std::vector<NodeIdentity>& parents,
                       const std::optional<Fingerprint>& input);

  Fingerprint of_job(const Fingerprint& action, const std::vector<int>& partitions);

 private:
  Fingerprint counted(const Fingerprint& shape);

  const Fingerprint slot_;  // Stands for all that decides where a table spills.
  const decltype(Script::fused_work) fused_work_;

  std::mutex mutex_;
  std::map<Fingerprint, int> counts_;
};

}  // namespace iskra::detail
