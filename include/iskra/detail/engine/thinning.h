// Lets a task compute a sample of its partition instead of all of it, as a sort does to choose its
// ranges. The sample is taken at the *origin*: the first node upstream that is cached, or does not
// simply work on its parent's records one at a time. So the functions that follow the origin see
// only the sample.
//
// A sample is one part in kThinning. It is taken in pieces that are spread over the partition and
// follow from its records alone, so that every attempt takes the same one.
#pragma once

#include <iskra/detail/engine/task.h>

namespace iskra::detail {

inline constexpr std::uint32_t kThinning = 32;

// Has the task take a sample of what the node's parent gives. Call it before that parent is opened.
// If the origin is a file that can be read in ranges, the sample is that many ranges.
void thin_input(const Compute& compute, std::size_t file_ranges);

// Returns the records of a narrow dependency, each of `record_bytes`, or a sample of them if that
// parent is the origin and has not taken the sample by itself.
StreamPtr open_thinned(const Compute& compute, int dependency, std::size_t record_bytes);

}  // namespace iskra::detail
