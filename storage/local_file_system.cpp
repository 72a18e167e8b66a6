// Local and mounted paths. An output is staged in a hidden folder beside its destination, and
// appears by one rename.
#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <iskra/error.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/file.h"
#include "storage/address.h"
#include "storage/file_system.h"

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
    return file_.read_at(static_cast<std::uint64_t>(offset), into);
  }

 private:
  File file_;
};

class LocalPart final : public PartFile {
 public:
  explicit LocalPart(const std::string& path) : file_(File::create(path)) {}

  void write(std::string_view bytes) override { file_.write(bytes); }
  void close() override { file_.close(); }

 private:
  File file_;
};

std::string without_scheme(const std::string& path) {
  if (Address::scheme_of(path) != "file") return path.substr(path.starts_with("file:") ? 5 : 0);
  std::string bare = path.substr(std::string_view("file://").size());
  if (!bare.starts_with('/')) throw IoError(path + " names a host; write file:///path");
  return bare;
}

bool occupied(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0;
}

void make_folder(const fs::path& path, const fs::path& output) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw IoError(fmt::format("cannot write {} into {}: {}", output.filename().string(),
                              output.parent_path().string(), error.message()));
  }
}

void move(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw_errno(fmt::format("cannot move {} to {}", from.string(), to.string()));
  }
}

class LocalOutput final : public StagedOutput {
 public:
  LocalOutput(const fs::path& destination, SaveMode mode)
      : destination_(destination),
        staging_(destination.parent_path() / (".iskra-staging-" + random_token(8))),
        mode_(mode) {
    check_destination();
    make_folder(staging_ / "attempts", destination_);
  }
  ~LocalOutput() override { remove_tree(staging_); }

  [[nodiscard]] std::string staging_folder() const override { return staging_ / "attempts"; }

  void commit(const std::vector<StagedPart>& parts) override {
    const fs::path whole = staging_ / "whole";
    make_folder(whole, destination_);
    for (const StagedPart& part : parts) {
      move(staging_ / "attempts" / fs::path(part.staged_name).filename(), whole / part.final_name);
    }
    File::create(whole / "_SUCCESS").close();
    check_destination();
    if (occupied(destination_)) {
      replace_with(whole);
    } else {
      move(whole, destination_);
    }
  }

 private:
  void check_destination() const {
    if (mode_ == SaveMode::kErrorIfExists && occupied(destination_)) {
      throw IoError(fmt::format("output folder {} already exists; remove it or choose another",
                                destination_.string()));
    }
    std::error_code absent;
    const fs::path old = fs::canonical(destination_, absent);
    if (absent) return;
    if (!fs::is_directory(old, absent)) {
      throw IoError(destination_.string() + " is a file, and a save overwrites only a folder");
    }
    const fs::path here = fs::current_path(absent);
    if (std::mismatch(old.begin(), old.end(), here.begin(), here.end()).first == old.end()) {
      throw IoError("cannot overwrite " + old.string() + ": the program is running in it");
    }
  }

  // The old output ends in the staging folder, and goes with it.
  void replace_with(const fs::path& whole) const {
    if (renameat2(AT_FDCWD, whole.c_str(), AT_FDCWD, destination_.c_str(), RENAME_EXCHANGE) == 0) {
      return;
    }
    // NFS cannot exchange. The old data stays outside the staging folder until the new is in place.
    const fs::path old = staging_.string() + "-old";
    move(destination_, old);
    try {
      move(whole, destination_);
    } catch (const IoError&) {
      move(old, destination_);
      throw;
    }
    remove_tree(old);
  }

  fs::path destination_;
  fs::path staging_;
  SaveMode mode_;
};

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

  [[nodiscard]] std::vector<Entry> list(const std::string& folder) const override {
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
      paths.push_back(at->path());
    }
    if (error) throw IoError(fmt::format("cannot list {}: {}", folder, error.message()));
    return entries(std::move(paths));
  }

  [[nodiscard]] std::vector<Entry> glob(const std::string& pattern) const override {
    glob_t found{};
    const std::string bare = without_scheme(pattern);
    const auto unreadable = [](const char*, int error) { return error == EACCES ? 1 : 0; };
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE.
    const int result = ::glob(bare.c_str(), GLOB_BRACE | GLOB_NOSORT, unreadable, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    for (std::string& path : paths) path = resolve(path);
    if (result != 0 && result != GLOB_NOMATCH) {
      throw IoError("cannot list a folder that " + pattern + " leads to");
    }
    return entries(std::move(paths));
  }

  [[nodiscard]] std::unique_ptr<ReadableFile> open(const std::string& path) const override {
    return std::make_unique<LocalReadable>(path);
  }

  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return std::make_unique<LocalPart>(path);
  }

  [[nodiscard]] std::unique_ptr<StagedOutput> stage_output(const std::string& path,
                                                           SaveMode mode) const override {
    return std::make_unique<LocalOutput>(path, mode);
  }

 private:
  [[nodiscard]] std::vector<Entry> entries(std::vector<std::string> paths) const {
    std::ranges::sort(paths);
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    std::vector<Entry> result;
    for (const std::string& path : paths) {
      if (is_hidden(path)) continue;
      const std::optional<Entry> entry = find(path);
      if (!entry) throw IoError(path + " is a broken link, or has just been removed");
      result.push_back(*entry);
    }
    return result;
  }
};

}  // namespace

const FileSystem& local_file_system() {
  static const auto* const kInstance = new LocalFileSystem;
  return *kInstance;
}

}  // namespace iskra::detail
