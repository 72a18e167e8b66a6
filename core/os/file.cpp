// Wraps the POSIX calls for local files, with retries after EINTR and errors that name the path.
#include "core/os/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iskra/error.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <vector>

namespace iskra::detail {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File File::open(const std::string& path) {
  Descriptor descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (descriptor.get() < 0) throw_errno("cannot open " + path);
  return {std::move(descriptor), path};
}

File File::create(const std::string& path) {
  Descriptor descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (descriptor.get() < 0) throw_errno("cannot create " + path);
  return {std::move(descriptor), path};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) throw_errno("cannot read " + path_);
  return static_cast<std::uint64_t>(status.st_size);
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> into) const {
  std::size_t done = 0;
  while (done < into.size()) {
    const ssize_t count = pread(descriptor_.get(), into.data() + done, into.size() - done,
                                static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_errno("cannot read " + path_);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return done;
}

void File::read_exactly(std::uint64_t offset, std::span<char> into) const {
  if (read_at(offset, into) != into.size()) throw IoError(path_ + " is cut short");
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_errno("cannot write " + path_);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::close() {
  if (::close(descriptor_.release()) != 0) throw_errno("cannot write " + path_);
}

void remove_tree(const std::string& path) noexcept {
  constexpr int kTries = 100;
  std::error_code error;
  for (int i = 0;
       i < kTries && std::filesystem::exists(std::filesystem::symlink_status(path, error)); ++i) {
    std::filesystem::remove_all(path, error);
  }
}

ScratchFolder::ScratchFolder(const std::string& parent) : path_(parent + "/iskra-XXXXXX") {
  std::error_code ignored;  // If this fails, so does mkdtemp, which reports the error.
  std::filesystem::create_directories(parent, ignored);
  if (mkdtemp(path_.data()) == nullptr) {
    throw_errno("cannot create a scratch folder in " + parent + " (iskra.local.dir)");
  }
  path_ = std::filesystem::absolute(path_);
}

std::string random_token(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  if (getentropy(random.data(), bytes) != 0) throw_errno("cannot get random bytes");
  return fmt::format("{:02x}", fmt::join(random, ""));
}

}  // namespace iskra::detail
