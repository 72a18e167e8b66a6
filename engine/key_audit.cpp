// The error messages of the key audit.
#include <fmt/core.h>
#include <iskra/detail/engine/key_audit.h>
#include <iskra/error.h>

#include <boost/core/demangle.hpp>

namespace iskra::detail {
namespace {

const char* text_of(KeyFault fault) {
  switch (fault) {
    case KeyFault::kEqualWithoutHash:
      return "its operator== calls keys equal whose encodings differ, and it has no std::hash, so "
             "such keys would not meet. Specialise std::hash to agree with operator==";
    case KeyFault::kEqualWithOtherHash:
      return "its std::hash differs for keys that its operator== calls equal, so such keys would "
             "not meet. Hash only what operator== compares";
    case KeyFault::kChangedByEncoding:
      return "by its operator==, a key is no longer the same after it is encoded and decoded. Have "
             "its ISKRA_RECORD or Codec keep all that operator== compares";
    case KeyFault::kUnstableHash:
      return "its std::hash differs between copies of a key, or between processes, so equal keys "
             "would not meet. Hash the key's value, and no address or random seed";
    case KeyFault::kRangesWithoutOrder:
      return "it has its own operator== and std::hash but no operator<, so a RangePartitioner "
             "would "
             "part equal keys. Give it an operator< that agrees with operator==";
  }
  return "";
}

}  // namespace

void refuse_key(const std::type_info& key, KeyFault fault) {
  throw UsageError(
      fmt::format("{} cannot be a key: {}", boost::core::demangle(key.name()), text_of(fault)));
}

}  // namespace iskra::detail
