// Describes a program that is sent along, with the files that it loads. The job's spec holds the
// SHA-256 of the manifest's text, and the manifest that of every piece of every file, so whoever
// receives them can take each from anyone. docs/submitting.md describes the exchange.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/file.h"

namespace iskra::detail {

// As large as a request may be under the default limit of an ingress in front of an API server.
inline constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

// Keeps the manifest smaller than a piece.
inline constexpr std::uint64_t kMostBundleBytes = std::uint64_t{8} << 30;

// What a driver adds to the environment of its executors' launchers.
inline constexpr const char* kSourceHostVariable = "ISKRA_UPLOAD_HOST";
inline constexpr const char* kSourcePortVariable = "ISKRA_UPLOAD_PORT";
inline constexpr const char* kSecretFileVariable = "ISKRA_SECRET_FILE";

// What a launcher tells the program: the folder that holds these two.
inline constexpr const char* kBundleVariable = "ISKRA_BUNDLE";
inline constexpr const char* kManifestName = "/manifest.json";
inline constexpr const char* kFilesName = "/files";

// Where a driver's launcher takes pieces.
inline constexpr const char* kPiecesPath = "/v1/pieces";

struct BundleFile {
  std::string name;  // As the loader asks for it.
  std::string path;  // On the machine that sends it.
  std::uint64_t size = 0;
  std::vector<std::string> pieces;  // The SHA-256 of each.
};

struct Manifest {
  std::string machine;
  std::string loader;             // The name of one of the files; empty for a static program.
  std::vector<BundleFile> files;  // The program is the first.

  // Throws ConfigError if the text is damaged or of another version.
  static Manifest parse(std::string_view text);
  [[nodiscard]] std::string to_text() const;
};

// In hexadecimal.
std::string sha256(std::string_view bytes);

// Shorter than kPieceBytes only at the end of the file.
std::string read_piece(const File& file, std::size_t index);

std::vector<std::string> hash_pieces(const File& file);

}  // namespace iskra::detail
