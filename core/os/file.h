// Local files and folders. Every failure is an IoError that names the path.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace iskra::detail {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

// An open local file. Any number of threads may read it at once, and one may write.
class File {
 public:
  static File open(const std::string& path);
  static File create(const std::string& path);  // The file must not exist yet.

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }
  [[nodiscard]] std::uint64_t size() const;

  // Reads into `into`, and returns the count, which is smaller than asked for only at the end of
  // the file.
  std::size_t read_at(std::uint64_t offset, std::span<char> into) const;
  void read_exactly(std::uint64_t offset, std::span<char> into) const;
  void write(std::string_view bytes);

  // Closes the file, and reports the write errors that a network file system holds back until then.
  void close();

 private:
  File(Descriptor descriptor, std::string path)
      : descriptor_(std::move(descriptor)), path_(std::move(path)) {}

  Descriptor descriptor_;
  std::string path_;
};

// Removes a tree even while a cancelled task still adds to it. Never throws.
void remove_tree(const std::string& path) noexcept;

// A new folder that only this user can read, removed with this object.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_tree(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Returns that many random bytes from the system's generator, as hexadecimal digits.
std::string random_token(std::size_t bytes);

}  // namespace iskra::detail
