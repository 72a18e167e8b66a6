// Describes an uploaded program. The program, its dynamic loader and its libraries form a *bundle*,
// and each of those files is sent in *pieces*. The job's spec holds the SHA-256 of the manifest's
// text, and the manifest holds that of every piece. So a receiver can verify all that it gets, and
// need not trust the sender. docs/submitting.md describes the exchange.
//
// The bundle of a Python job has no program. It holds the files and archives that the job names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/file.h"

namespace iskra::detail {

// A piece is as large as a request may be under the default limit of an ingress in front of an API
// server.
inline constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

// This limit keeps the manifest, which lists every piece's hash, smaller than one piece.
inline constexpr std::uint64_t kMostBundleBytes = std::uint64_t{8} << 30;

// The variables by which a driver tells its executors' launchers where to fetch the bundle, and
// where the job's secret is.
inline constexpr const char* kSourceHostVariable = "ISKRA_UPLOAD_HOST";
inline constexpr const char* kSourcePortVariable = "ISKRA_UPLOAD_PORT";
inline constexpr const char* kSecretFileVariable = "ISKRA_SECRET_FILE";

// The launcher sets this variable to the folder in which it has assembled the bundle, so that a
// driver can serve it to its executors. The folder holds the manifest and a subfolder of files.
inline constexpr const char* kBundleVariable = "ISKRA_BUNDLE";
inline constexpr const char* kManifestName = "/manifest.json";
inline constexpr const char* kFilesName = "/files";

// The HTTP path to which `iskra submit` posts pieces, on the launcher in the driver's pod.
inline constexpr const char* kPiecesPath = "/v1/pieces";

struct BundleFile {
  std::string name;  // The file's name, as the dynamic loader asks for it.
  std::string path;  // The file's absolute path on the machine that sends it.
  std::uint64_t size = 0;
  std::vector<std::string> pieces;  // The SHA-256 of each piece, in order.
};

struct Manifest {
  std::string machine;  // The processor's architecture, such as amd64, or empty without a program.
  std::string loader;   // The name of the dynamic loader among `files`, or empty if static.
  std::vector<BundleFile> files;  // The first file is the program, if there is one.

  [[nodiscard]] bool has_program() const { return !machine.empty(); }

  // Throws ConfigError if the text is damaged or of another version.
  static Manifest parse(std::string_view text);
  [[nodiscard]] std::string to_text() const;
};

// Returns the SHA-256 of `bytes` in hexadecimal.
std::string sha256(std::string_view bytes);

// Reads the piece with this index. Only a file's last piece is shorter than kPieceBytes.
std::string read_piece(const File& file, std::size_t index);

// Returns the SHA-256 of each piece of the file.
std::vector<std::string> hash_pieces(const File& file);

}  // namespace iskra::detail
