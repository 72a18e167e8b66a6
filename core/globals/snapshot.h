// A copy of one global's bytes, to tell later whether the global has changed.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "core/globals/symbols.h"

namespace iskra::detail {

// Other threads may write the global while it is read here. One thread at a time may call it.
class GlobalSnapshot {
 public:
  // Copies at most the first `most_bytes`.
  GlobalSnapshot(AddressRange global, std::size_t most_bytes);

  // Compares at most the first `most_bytes`, but for those that are ignored.
  [[nodiscard]] bool has_changed(std::size_t most_bytes = SIZE_MAX) const;

  // Makes the present value the one to compare with.
  void retake();

  // These bytes no longer count. They need not lie within the global.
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
