#include "python/native/key_samples.h"

#include <iskra/detail/plan/sort_ranges.h>
#include <iskra/rdd.h>

namespace iskra::detail::python {
namespace {

// A partition's number, which is always 0 and so takes one byte, and an encoded key.
using Dealt = std::pair<std::uint8_t, std::string>;

StreamPtr open_dealt(const Compute& compute) {
  return DecodeStream<Dealt>::adapt(compute.task(), compute.open(0));
}

}  // namespace

std::vector<std::pair<std::string, double>> sample_encoded_keys(const NodePtr& keys,
                                                                const UserCall& call, int ranges) {
  const auto dealt = Access::rdd<Dealt>(narrow_node(
      keys, call, NodeKind::kPerRecord, Registered<&open_dealt>::kId, {}, kDropsPartitioner));
  const auto pairs =
      dealt.map([](Dealt key) { return std::pair(std::move(key.second), key.first); });
  const double wanted = keys_for_ranges(ranges);
  auto [census, sample] = sample_evenly(pairs, call, wanted, {.may_shorten = false});
  if (!census.overflowed) return std::move(sample);
  return sample_whole_keys(pairs, call,
                           static_cast<std::uint64_t>(stride_of_whole_keys(census, wanted)));
}

}  // namespace iskra::detail::python
