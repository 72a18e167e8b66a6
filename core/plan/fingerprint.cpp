#include "core/plan/fingerprint.h"

#include <fmt/core.h>

#include <cstring>
#include <mutex>
#include <span>
#include <vector>

#include "core/record/xxhash.h"

namespace iskra::detail {
namespace {

struct IgnoredTexts {
  std::mutex mutex;
  std::vector<std::string> texts;
};

// Never destroyed, because a Context may outlive main.
IgnoredTexts& ignored() {
  static auto* const kIgnored = new IgnoredTexts;
  return *kIgnored;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes one level down for each ignored text.
Fingerprint fingerprint_without(std::string_view bytes, std::span<const std::string> texts) {
  if (texts.empty()) return fingerprint_of_bytes(bytes);
  const std::string& text = texts.front();
  Writer pieces;
  while (const void* const found = memmem(bytes.data(), bytes.size(), text.data(), text.size())) {
    const std::size_t size = static_cast<const char*>(found) - bytes.data();
    pieces.write(fingerprint_without(bytes.substr(0, size), texts.subspan(1)));
    bytes.remove_prefix(size + text.size());
  }
  const Fingerprint rest = fingerprint_without(bytes, texts.subspan(1));
  return pieces.size() == 0 ? rest : fingerprint_of(pieces.bytes(), rest);
}

}  // namespace

Fingerprint fingerprint_of_bytes(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::uint64_t hash_of_words(std::uint64_t first, std::uint64_t second) {
  const std::array words{first, second};
  return XXH3_64bits(words.data(), sizeof words);
}

Fingerprint fingerprint_of_content(std::string_view bytes) {
  std::unique_lock lock(ignored().mutex);
  const std::vector<std::string> texts = ignored().texts;
  lock.unlock();
  return fingerprint_without(bytes, bytes.empty() ? std::span<const std::string>() : texts);
}

void ignore_in_content(std::string text) {
  if (text.empty()) return;
  const std::lock_guard lock(ignored().mutex);
  ignored().texts.push_back(std::move(text));
}

std::string to_hex(const Fingerprint& fingerprint) {
  return fmt::format("{:016x}{:016x}", fingerprint[0], fingerprint[1]);
}

}  // namespace iskra::detail
