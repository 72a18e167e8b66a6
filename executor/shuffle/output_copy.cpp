#include "executor/shuffle/output_copy.h"

#include <iskra/error.h>
#include <openssl/evp.h>
#include <unistd.h>

#include "core/plan/fingerprint.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {
namespace {

// A piece stays in the processor's cache between its digest and its copy. A digest depends on it.
constexpr std::uint64_t kPieceBytes = std::uint64_t{256} << 10;

// Where a journal is authenticated, nobody may be able to make another file with a copy's digest,
// and so that is a SHA-256. Elsewhere it only has to show damage, which is ten times as quick.
class Digest {
 public:
  explicit Digest(bool is_cryptographic) {
    if (!is_cryptographic) return;
    sha256_.reset(EVP_MD_CTX_new());
    require(sha256_ && EVP_DigestInit_ex(sha256_.get(), EVP_sha256(), nullptr) == 1);
  }

  void add(std::string_view piece) {
    if (sha256_) return require(EVP_DigestUpdate(sha256_.get(), piece.data(), piece.size()) == 1);
    quick_ = fingerprint_of(quick_, fingerprint_of_bytes(piece));
  }

  std::string finish() {
    if (!sha256_) return encoded(quick_);
    std::string digest(EVP_MD_size(EVP_sha256()), 0);
    auto* const bytes = reinterpret_cast<unsigned char*>(digest.data());
    require(EVP_DigestFinal_ex(sha256_.get(), bytes, nullptr) == 1);
    return digest;
  }

 private:
  static void require(bool has_worked) {
    if (!has_worked) throw IoError("OpenSSL cannot compute a SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> sha256_{nullptr, &EVP_MD_CTX_free};
  Fingerprint quick_{};
};

std::string path_of(const wire::Launch& launch, std::int64_t attempt) {
  return child_path(launch.copy_folder(), std::to_string(attempt));
}

}  // namespace

wire::OutputCopy copy_output(const wire::Launch& launch, const std::shared_ptr<SpillableFile>& file,
                             const std::function<void()>& check) {
  const std::string path = path_of(launch, launch.attempt());
  const FileSystem& files = file_system_for(path);
  // An output that lies on the same volume already needs only a second name.
  const bool is_linked =
      !files.is_remote() && !file->is_in_memory() && link(file->path().c_str(), path.c_str()) == 0;
  const std::unique_ptr<PartFile> target = is_linked ? nullptr : files.create(path);

  SpillableFile::Reader source(file);
  const std::uint64_t size = source.size();
  Digest digest(launch.authenticates_copies());
  Buffer<char> room;
  for (std::uint64_t offset = 0; offset < size; offset += kPieceBytes) {
    check();
    const std::size_t count = std::min(kPieceBytes, size - offset);
    std::optional<std::string_view> piece = source.view(offset, count);
    if (!piece) {
      source.read(offset, {room.room_for(count), count});
      piece.emplace(room.data(), count);
    }
    digest.add(*piece);
    if (target) target->write(*piece);
  }
  if (target) target->close();

  wire::OutputCopy copy;
  copy.set_attempt(launch.attempt());
  copy.set_size(size);
  copy.set_digest(digest.finish());
  return copy;
}

void restore_output(const wire::Launch& launch, SpillableFile& file,
                    const std::function<void()>& check) {
  const wire::OutputCopy& copy = launch.restore();
  const std::string path = path_of(launch, copy.attempt());
  const std::unique_ptr<ReadableFile> source = open_file(path);
  Digest digest(launch.authenticates_copies());
  Buffer<char> room;
  for (std::uint64_t offset = 0; offset < copy.size(); offset += kPieceBytes) {
    check();
    const std::size_t count = std::min(kPieceBytes, copy.size() - offset);
    if (source->read_at(static_cast<std::int64_t>(offset), {room.room_for(count), count}) < count) {
      throw IoError(path + " is cut short");
    }
    digest.add({room.data(), count});
    file.append({room.data(), count});
  }
  if (digest.finish() != copy.digest()) throw IoError(path + " is damaged");
  file.finish();
}

}  // namespace iskra::detail
