// What the fuzzers share. A decoder may throw iskra::Error; anything else is a finding.
#pragma once

#include <iskra/error.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/os/file.h"

namespace iskra::test {

using Decoder = void (*)(std::string_view);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// The first byte chooses the decoder.
inline int fuzz(const std::uint8_t* data, std::size_t size,
                std::initializer_list<Decoder> decoders) {
  if (size == 0) return 0;
  try {
    decoders.begin()[data[0] % decoders.size()](
        {reinterpret_cast<const char*>(data) + 1, size - 1});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

// The path of a file in memory that holds these bytes, until the next call.
inline std::string file_of(std::string_view bytes) {
  static const detail::Descriptor kFile(memfd_create("input", 0));
  require(ftruncate(kFile.get(), 0) == 0 &&
          pwrite(kFile.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  // A listing waits a moment for a file that was written just now.
  const std::array<timespec, 2> long_ago{};
  require(futimens(kFile.get(), long_ago.data()) == 0);
  return "/proc/self/fd/" + std::to_string(kFile.get());
}

}  // namespace iskra::test
