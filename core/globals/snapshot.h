// A copy of one global's bytes, to tell later whether the global has changed.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/globals/symbols.h"

namespace iskra::detail {

// The guard of globals owns one snapshot for each global. One thread at a time may call a snapshot,
// though other threads may write the global meanwhile.
class GlobalSnapshot {
 public:
  // Copies at most the first `most_bytes`.
  GlobalSnapshot(AddressRange global, std::size_t most_bytes);

  // Whether any of the first `most_bytes` differs from the copy, apart from those that are ignored.
  [[nodiscard]] bool has_changed(std::size_t most_bytes = SIZE_MAX) const;

  // Makes the present value the one to compare with.
  void retake();

  // Leaves these bytes out of later comparisons. They need not lie within the global.
  void ignore(AddressRange bytes);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void ignore_spare_room_of_strings();

  AddressRange global_;
  // It comes from calloc, so that the copy of a large array of zeros takes no memory.
  std::unique_ptr<std::uint8_t[], Free> copy_;
  std::vector<AddressRange> ignored_;
};

}  // namespace iskra::detail
