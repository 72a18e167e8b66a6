// The sort bytes of a string, as detail/record/sort_bytes.h defines them.
#include <iskra/detail/record/sort_bytes.h>

namespace iskra::detail {
namespace {

bool needs_escapes(std::string_view text) {
  using Bytes = unsigned char __attribute__((vector_size(sizeof(ByteLanes))));
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), sizeof(Bytes)))) {
    const std::uint32_t found = lane_bits(load_word<Bytes>(text) <= 1);
    if (found != 0) return std::cmp_less(std::countr_zero(found), text.size());
  }
  return false;
}

}  // namespace

void add_sort_text(Buffer<char>& out, std::string_view text) {
  char* to = nullptr;
  if (!needs_escapes(text)) [[likely]] {
    to = out.room_for(text.size() + kCopySlack);
    copy_with_slack(to, text);
    to += text.size();
  } else {
    to = out.room_for(2 * text.size() + 1);
    for (const char byte : text) {
      const bool is_escaped = byte == 0 || byte == 1;
      if (is_escaped) *to++ = 1;
      *to++ = static_cast<char>(byte + (is_escaped ? 1 : 0));
    }
  }
  *to++ = 0;
  out.extend_to(to);
}

}  // namespace iskra::detail
