// Samples the keys of a Python sort with the engine's sampler, which never decodes them.
#pragma once

#include <iskra/detail/plan/node.h>

namespace iskra::detail::python {

// Runs jobs that sample enough keys to choose that many ranges. Returns each encoded key with the
// number of records that it stands for. The node's frames are as for a shuffle to one partition,
// and their records are the keys.
std::vector<std::pair<std::string, double>> sample_encoded_keys(const NodePtr& keys,
                                                                const UserCall& call, int ranges);

}  // namespace iskra::detail::python
