// The FileSystem for local and mounted paths. storage/commit/local_output.cpp has its saves.
#include <fmt/core.h>
#include <iskra/error.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "storage/commit/local_output.h"
#include "storage/fs/address.h"
#include "storage/fs/local_version.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

class LocalReadable final : public ReadableFile {
 public:
  explicit LocalReadable(const std::string& path) : file_(File::open(path)) {}

  [[nodiscard]] std::int64_t size() const override {
    return static_cast<std::int64_t>(file_.size());
  }
  std::size_t read_at(std::int64_t offset, std::span<char> into) const override {
    const std::size_t count = file_.read_at(static_cast<std::uint64_t>(offset), into);
    // A write changes the modification time before it changes the bytes, so checking the version
    // after the read misses no write that the read could have seen.
    if (pinned_) check_same_version(file_.path(), *pinned_, local_version(file_), "it was opened");
    return count;
  }
  FileVersion pin_version() override { return pinned_.emplace(local_version(file_)); }

 private:
  File file_;
  std::optional<FileVersion> pinned_;
};

// A task's part, which is reported with its size once it is closed.
class MeasuredPart final : public PartFile {
 public:
  MeasuredPart(std::unique_ptr<PartFile> file, StagedPart part,
               std::function<void(const StagedPart&)> report)
      : file_(std::move(file)), part_(std::move(part)), report_(std::move(report)) {}

  void write(std::string_view bytes) override {
    file_->write(bytes);
    part_.size += std::ssize(bytes);
  }

  void close() override {
    file_->close();
    report_(part_);
  }

 private:
  std::unique_ptr<PartFile> file_;
  StagedPart part_;
  std::function<void(const StagedPart&)> report_;
};

std::string without_scheme(const std::string& path) {
  if (Address::scheme_of(path) != "file") return path.substr(path.starts_with("file:") ? 5 : 0);
  std::string bare = path.substr(std::string_view("file://").size());
  if (!bare.starts_with('/')) throw IoError(path + " names a host; write file:///path");
  return bare;
}

class LocalFileSystem final : public FileSystem {
 public:
  [[nodiscard]] std::string resolve(const std::string& path) const override {
    std::error_code error;
    fs::path resolved;
    // ".." stays, since after a symbolic link only the kernel knows where it leads.
    for (const fs::path& part : fs::absolute(without_scheme(path), error)) {
      if (!part.empty() && part != ".") resolved /= part;
    }
    if (error) throw IoError(fmt::format("cannot resolve {}: {}", path, error.message()));
    return resolved;
  }

  [[nodiscard]] std::string uri(const std::string& resolved) const override {
    return "file:" + resolved;
  }

  [[nodiscard]] bool is_remote() const override { return false; }

  [[nodiscard]] std::string canonical(const std::string& path) const override {
    std::error_code error;
    const fs::path found = fs::canonical(path, error);
    return error ? path : found.string();
  }

  [[nodiscard]] std::optional<Entry> find(const std::string& path) const override {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
      throw_errno("cannot read " + path);
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
      throw IoError(path + " is a pipe, a socket or a device; save its content to a file first");
    }
    return Entry{path, status.st_size, S_ISDIR(status.st_mode)};
  }

  [[nodiscard]] std::optional<FileVersion> version(const std::string& path) const override {
    return local_version(path);
  }

  [[nodiscard]] std::vector<Entry> children(const std::string& folder) const override {
    std::vector<Entry> entries;
    std::error_code error;
    fs::directory_iterator at(folder, error);
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
      return {};
    }
    for (; !error && at != fs::directory_iterator(); at.increment(error)) {
      std::error_code broken_link;
      entries.push_back({at->path(), kUnknownSize, at->is_directory(broken_link)});
    }
    if (error) throw IoError(fmt::format("cannot list {}: {}", folder, error.message()));
    return entries;
  }

  [[nodiscard]] std::vector<Entry> list(const std::string& folder) const override {
    std::vector<Entry> entries = visible_in_order(children(folder));
    for (Entry& entry : entries) {
      const std::optional<Entry> found = find(entry.path);
      if (!found) throw IoError(entry.path + " is a broken link, or has just been removed");
      entry = *found;
    }
    return entries;
  }

  [[nodiscard]] std::unique_ptr<ReadableFile> open(const std::string& path) const override {
    return std::make_unique<LocalReadable>(path);
  }

  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return create_local_part(path);
  }

  [[nodiscard]] std::unique_ptr<PartFile> create_part(
      const std::string& staging_folder, StagedPart part,
      std::function<void(const StagedPart&)> report) const override {
    std::unique_ptr<PartFile> file = create(child_path(staging_folder, part.staged_name));
    return std::make_unique<MeasuredPart>(std::move(file), std::move(part), std::move(report));
  }

  [[nodiscard]] std::unique_ptr<StagedOutput> stage_output(
      const std::string& path, SaveMode mode, Sync sync,
      const SaveIdentity& identity) const override {
    return stage_local_output(path, mode, sync, identity);
  }
};

}  // namespace

const FileSystem& local_file_system() {
  static const auto* const kInstance = new LocalFileSystem;
  return *kInstance;
}

}  // namespace iskra::detail
