// Converts a manifest to and from JSON, and hashes pieces.
#include "launcher/manifest.h"

#include <fmt/format.h>
#include <iskra/error.h>
#include <openssl/sha.h>

#include <array>

#include "core/base/quote.h"
#include "kube/json.h"

namespace iskra::detail {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BundleFile, name, path, size, pieces)

namespace {

constexpr int kVersion = 1;

void check_name(const std::string& name) {
  if (name.empty() || name == "." || name == ".." || name.find('/') != std::string::npos) {
    throw ConfigError(fmt::format("the program's manifest names a file {}", quote(name)));
  }
}

}  // namespace

Manifest Manifest::parse(std::string_view text) try {
  const auto object = kube::parse_json(text);
  if (const int version = object.at("version"); version != kVersion) {
    throw ConfigError(fmt::format(
        "the program was sent in version {} of the format, and this side reads version {}; use "
        "the same release of Iskra for the command, the program and the image",
        version, kVersion));
  }
  Manifest manifest{object.at("machine"), object.at("loader"), object.at("files")};
  if (manifest.files.empty()) throw ConfigError("the program's manifest lists no file");
  for (const BundleFile& file : manifest.files) check_name(file.name);
  if (!manifest.loader.empty()) check_name(manifest.loader);
  return manifest;
} catch (const kube::Json::exception& error) {
  throw ConfigError(fmt::format("the program's manifest is damaged: {}", error.what()));
}

std::string Manifest::to_text() const {
  return kube::to_text(
      {{"version", kVersion}, {"machine", machine}, {"loader", loader}, {"files", files}});
}

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data()) ==
      nullptr) {
    throw Error("OpenSSL cannot compute a SHA-256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string read_piece(const File& file, std::size_t index) {
  std::string piece(kPieceBytes, 0);
  piece.resize(file.read_at(index * kPieceBytes, piece));
  return piece;
}

std::vector<std::string> hash_pieces(const File& file) {
  std::vector<std::string> hashes((file.size() + kPieceBytes - 1) / kPieceBytes);
  for (std::size_t i = 0; i < hashes.size(); ++i) hashes[i] = sha256(read_piece(file, i));
  return hashes;
}

}  // namespace iskra::detail
