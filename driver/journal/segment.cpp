#include "driver/journal/segment.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/record.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace iskra::detail {

// A change to any of these needs a new kVersion.
ISKRA_RECORD(AccumulatorUpdate, id, total)
ISKRA_RECORD(OutputCopy, attempt, size, digest)
ISKRA_RECORD(FinishedTask::Block, rdd, partition, checksum, built, kept, accumulators, readers)
ISKRA_RECORD(FinishedTask, stage, inputs, pieces, first, is_whole, results, partition_bytes,
             checksum, accumulators, blocks, copy)
ISKRA_RECORD(JournalHeader, program, token, default_parallelism)

namespace {

constexpr std::string_view kMagic = "ISKRAJNL";
constexpr std::uint32_t kVersion = 1;

std::string hmac(std::string_view key, std::string_view message) {
  std::string result(SHA256_DIGEST_LENGTH, 0);
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(message.data()), message.size(),
           reinterpret_cast<unsigned char*>(result.data()), nullptr) == nullptr) {
    throw IoError("OpenSSL cannot compute an HMAC");
  }
  return result;
}

// The secret also keys the job's connections, so the journal derives a key of its own from it.
std::string signature_of(const JournalKey& key, std::string_view content) {
  return hmac(hmac(key.secret, "iskra journal " + key.name), content);
}

}  // namespace

std::string encode_entry(const JournalEntry& entry) { return encoded(entry); }

std::string encode_segment(const JournalKey& key, const JournalHeader& header,
                           std::string_view entries) {
  const std::string content = encoded(header).append(entries);
  return std::string(kMagic) + encoded(kVersion) + signature_of(key, content) + content;
}

Segment decode_segment(const JournalKey& key, std::string_view bytes) {
  constexpr std::size_t kStart = kMagic.size() + sizeof kVersion + SHA256_DIGEST_LENGTH;
  if (bytes.size() < kStart || !bytes.starts_with(kMagic)) throw ParseError("is damaged");
  Reader in(bytes.substr(kMagic.size()));
  if (const auto version = in.read<std::uint32_t>(); version != kVersion) {
    throw ParseError(
        fmt::format("has format version {}, and this release reads version {}", version, kVersion));
  }
  const std::string expected = signature_of(key, bytes.substr(kStart));
  if (CRYPTO_memcmp(in.read_bytes(expected.size()).data(), expected.data(), expected.size()) != 0) {
    throw ParseError("is damaged, or was not written by this application");
  }
  Segment segment;
  try {
    segment.header = in.read<JournalHeader>();
    while (!in.empty()) segment.entries.push_back(in.read<JournalEntry>());
  } catch (const ParseError&) {
    throw ParseError("is malformed");
  }
  const auto& [program, token, parallelism] = segment.header;
  // The token becomes a part of paths.
  if (token.empty() || token.find_first_not_of("0123456789abcdef") != std::string::npos ||
      parallelism < 1 || parallelism > kMostPartitions) {
    throw ParseError("is malformed");
  }
  return segment;
}

}  // namespace iskra::detail
