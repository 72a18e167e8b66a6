// Fingerprints, by which a run recognises the RDDs and stages of an earlier run of its program.
// They guard against accidents, and not against an attacker. Any thread may call these functions.
#pragma once

#include <iskra/codec.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace iskra::detail {

using Fingerprint = std::array<std::uint64_t, 2>;

Fingerprint fingerprint_of_bytes(std::string_view bytes);

// The fingerprint of a few small values, in their order.
template <class... Parts>
Fingerprint fingerprint_of(const Parts&... parts) {
  Writer out;
  (out.write(parts), ...);
  return fingerprint_of_bytes(out.bytes());
}

// A quick hash of two numbers, of which a sum can stand for a set.
std::uint64_t hash_of_words(std::uint64_t first, std::uint64_t second);

// The fingerprint of something that the program has made, such as a function's captures or a
// broadcast. It leaves out the texts that were given to ignore_in_content.
Fingerprint fingerprint_of_content(std::string_view bytes);

// Declares a text that differs from run to run and changes no result, such as the random name of
// the folder that holds a Python driver's script. It holds for the rest of the process.
void ignore_in_content(std::string text);

std::string to_hex(const Fingerprint& fingerprint);

}  // namespace iskra::detail
