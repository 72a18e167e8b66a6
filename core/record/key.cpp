// The hash function for keys, and the table of masks with which short keys are packed.
#include <iskra/detail/record/key.h>

// Keys are short, so a call into the library would take longer than their hash.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace iskra::detail {

constexpr std::array<KeyShape, KeyCell::kInlineBytes + 1> kKeyShapes = [] {
  std::array<KeyShape, KeyCell::kInlineBytes + 1> shapes{};
  const auto first_bytes = [](std::uint64_t count) {
    return count >= 8 ? ~std::uint64_t{0} : (std::uint64_t{1} << 8 * count) - 1;
  };
  for (std::uint64_t size = 0; size < shapes.size(); ++size) {
    shapes[size] = {CellBits{first_bytes(size), first_bytes(size > 8 ? size - 8 : 0)},
                    CellBits{0, (size + 1) << 24}};
  }
  return shapes;
}();

std::uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace iskra::detail
