// HDFS, through WebHDFS.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/http_client.h"
#include "core/log.h"
#include "storage/address.h"
#include "storage/remote_file_system.h"
#include "storage/web_hdfs_client.h"

namespace iskra::detail {
namespace {

using Json = nlohmann::json;

// For a call that may be repeated.
std::optional<std::string> call(const HdfsCall& what) {
  std::optional<std::string> body;
  with_retries([&](bool /*again*/) { body = call_once(what); });
  return body;
}

// Has `read` look at the answer, unless there is no such file.
void query(const HdfsCall& what, const std::function<void(const Json&)>& read) {
  try {
    if (const auto body = call(what)) read(Json::parse(*body));
  } catch (const Json::exception&) {
    throw IoError(fmt::format("{} of {} failed: the answer is not that of WebHDFS", what.operation,
                              what.url));
  }
}

Entry entry_of(std::string path, const Json& status) {
  return {std::move(path), status.at("length"), status.at("type") == "DIRECTORY"};
}

class HdfsFile final : public RemoteFile {
 public:
  using RemoteFile::RemoteFile;

 private:
  std::string_view fetch(std::int64_t offset, std::int64_t length) const override {
    bytes_ = call({"GET", path(), "OPEN", fmt::format("&offset={}&length={}", offset, length)})
                 .value_or("");
    return bytes_;
  }

  mutable std::string bytes_;
};

class HdfsPart final : public PartFile {
 public:
  explicit HdfsPart(std::string path) : path_(std::move(path)) {}

  void write(std::string_view bytes) override {
    constexpr std::size_t kPieceBytes = std::size_t{8} << 20;
    piece_ += bytes;
    if (piece_.size() >= kPieceBytes) flush();
  }

  void close() override {
    if (written_ == 0 || !piece_.empty()) flush();
    // The HTTP library repeats a request by itself when a pooled connection closes.
    if (stored() != written_) throw_wrong_size();
  }

 private:
  void flush() {
    with_retries([&](bool again) {
      if (written_ == 0) return send({"PUT", path_, "CREATE", "&overwrite=true", piece_});
      // An append that failed may have left some or all of its bytes.
      const std::int64_t arrived = again ? stored() - written_ : 0;
      if (arrived < 0 || arrived > std::ssize(piece_)) throw_wrong_size();
      send({"POST", path_, "APPEND", "", std::string_view(piece_).substr(arrived)});
    });
    written_ += std::ssize(piece_);
    piece_.clear();
  }

  void send(const HdfsCall& what) const {
    if (!call_once(what)) throw_wrong_size();
  }
  [[nodiscard]] std::int64_t stored() const {
    return web_hdfs().find(path_).value_or(Entry{{}, -1}).size;
  }
  [[noreturn]] void throw_wrong_size() const {
    throw IoError(fmt::format("cannot write {}: it does not hold what was sent", path_));
  }

  std::string path_;
  std::string piece_;
  std::int64_t written_ = 0;
};

class WebHdfs final : public RemoteFileSystem {
 public:
  [[nodiscard]] std::optional<Entry> find(const std::string& path) const override {
    std::optional<Entry> found;
    query({"GET", path, "GETFILESTATUS"},
          [&](const Json& answer) { found = entry_of(path, answer.at("FileStatus")); });
    return found;
  }

  [[nodiscard]] std::optional<FileVersion> version(const std::string& path) const override {
    std::optional<FileVersion> found;
    query({"GET", path, "GETFILESTATUS"}, [&](const Json& answer) {
      const Json& status = answer.at("FileStatus");
      const Entry entry = entry_of(path, status);
      if (entry.is_folder) return;
      // The id is HDFS's inode. Some gateways leave it out.
      found = {entry.size, fmt::format("{} {}", status.value("modificationTime", std::int64_t{0}),
                                       status.value("fileId", std::int64_t{0}))};
    });
    return found;
  }

  [[nodiscard]] std::vector<Entry> children(const std::string& folder) const override {
    std::vector<Entry> entries;
    for (bool more = true; std::exchange(more, false);) {
      const std::size_t before = entries.size();
      const std::string after =
          before == 0 ? "" : "&startAfter=" + url_encode(std::string(name_of(entries.back())));
      query({"GET", folder, "LISTSTATUS_BATCH", after}, [&](const Json& answer) {
        const Json& page = answer.at("DirectoryListing");
        for (const Json& status : page.at("partialListing").at("FileStatuses").at("FileStatus")) {
          const std::string name = status.at("pathSuffix");  // Empty for a file itself.
          if (!name.empty())
            entries.push_back(entry_of(fmt::format("{}/{}", folder, name), status));
        }
        more = page.at("remainingEntries") != 0 && entries.size() > before;
      });
    }
    return entries;
  }

  [[nodiscard]] bool has_blocks() const override { return true; }
  [[nodiscard]] std::vector<FileBlock> blocks(const std::string& path) const override {
    std::vector<FileBlock> blocks;
    try {
      query({"GET", path, "GETFILEBLOCKLOCATIONS"}, [&](const Json& answer) {
        for (const Json& block : answer.at("BlockLocations").at("BlockLocation")) {
          blocks.push_back({block.at("offset"), block.at("length"), block.at("hosts")});
        }
      });
    } catch (const IoError& error) {
      // Older servers and gateways lack the call, and a job is right without it.
      log(LogLevel::kWarn, "tasks will not prefer the hosts of their blocks: {}", error.what());
    }
    return blocks;
  }

  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return std::make_unique<HdfsPart>(path);
  }

  void transfer(const Entry& from, const std::string& to) const override {
    bool renamed = false;
    query({"PUT", from.path, "RENAME", "&destination=" + url_encode(Address(to).path)},
          [&](const Json& answer) { renamed = answer.at("boolean"); });
    // It may have been renamed by a request whose answer was lost.
    if (renamed || (!find(from.path) && find(to).value_or(Entry{{}, -1}).size == from.size)) return;
    throw IoError(fmt::format("cannot rename {} to {}", from.path, to));
  }

  void remove(const Entry& entry) const override {
    bool removed = false;
    query({"DELETE", entry.path, "DELETE", "&recursive=true"},
          [&](const Json& answer) { removed = answer.at("boolean"); });
    if (!removed && find(entry.path)) throw IoError("cannot remove " + entry.path);
  }

 private:
  [[nodiscard]] std::unique_ptr<ReadableFile> open_found(const std::string& path,
                                                         FileVersion version) const override {
    return std::make_unique<HdfsFile>(*this, path, std::move(version));
  }
};

}  // namespace

const FileSystem& web_hdfs() {
  static const auto* const kInstance = new WebHdfs;
  return *kInstance;
}

}  // namespace iskra::detail
