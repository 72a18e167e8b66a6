// The FileSystem for HDFS, through its REST protocol WebHDFS, so that it needs neither Java nor the
// connector. web_hdfs_client.h makes the single calls.
#include <fmt/core.h>
#include <iskra/error.h>

#include <nlohmann/json.hpp>

#include "core/base/log.h"
#include "core/net/http_client.h"
#include "storage/fs/address.h"
#include "storage/fs/remote/remote_file_system.h"
#include "storage/fs/remote/web_hdfs_client.h"

namespace iskra::detail {
namespace {

using Json = nlohmann::json;

// Makes a call, and passes its JSON answer to `read`. If there is no such file, `read` is not
// called.
void query(const HdfsCall& what, const std::function<void(const Json&)>& read) {
  try {
    if (const auto body = HdfsRequest(what).run()) read(Json::parse(*body));
  } catch (const Json::exception&) {
    throw IoError(fmt::format("cannot {} {}: the answer is not that of WebHDFS; check the port",
                              what.verb, what.url));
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
    const std::string range = fmt::format("&offset={}&length={}", offset, length);
    bytes_ = HdfsRequest({"read", "GET", path(), "OPEN", range}).run().value_or("");
    // WebHDFS has no conditional read, so the version is checked after the bytes have come.
    check_version();
    return bytes_;
  }

  mutable std::string bytes_;
};

// A file that is being written. It is sent in one request, since a folder with erasure coding
// refuses to append. A file of up to 8 MiB is buffered until it is closed, so that its request can
// be retried; a larger one is streamed.
class HdfsPart final : public PartFile {
 public:
  explicit HdfsPart(const std::string& path)
      : call_{"write", "PUT", path, "CREATE", "&overwrite=true"} {}

  void write(std::string_view bytes) override {
    constexpr std::size_t kLargestKept = std::size_t{8} << 20;
    if (stream_) return stream_->stream(bytes);
    kept_ += bytes;
    if (kept_.size() > kLargestKept) stream_.emplace(call_).stream(std::exchange(kept_, {}));
  }

  void close() override {
    if (stream_) return stream_->end_stream();
    call_.data = kept_;
    HdfsRequest(call_).run();
  }

 private:
  HdfsCall call_;
  std::string kept_;
  std::optional<HdfsRequest> stream_;
};

class WebHdfs final : public RemoteFileSystem {
 public:
  [[nodiscard]] std::optional<Entry> find(const std::string& path) const override {
    std::optional<Entry> found;
    query({"reach", "GET", path, "GETFILESTATUS"},
          [&](const Json& answer) { found = entry_of(path, answer.at("FileStatus")); });
    return found;
  }

  [[nodiscard]] std::optional<FileVersion> version(const std::string& path) const override {
    std::optional<FileVersion> found;
    query({"open", "GET", path, "GETFILESTATUS"}, [&](const Json& answer) {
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
      query({"list", "GET", folder, "LISTSTATUS_BATCH", after}, [&](const Json& answer) {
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

  [[nodiscard]] bool has_hdfs_blocks() const override { return true; }
  [[nodiscard]] std::vector<HdfsBlock> hdfs_blocks(const std::string& path) const override {
    std::vector<HdfsBlock> blocks;
    try {
      query({"locate", "GET", path, "GETFILEBLOCKLOCATIONS"}, [&](const Json& answer) {
        for (const Json& block : answer.at("BlockLocations").at("BlockLocation")) {
          blocks.push_back({block.at("offset"), block.at("length"), block.at("hosts")});
        }
      });
    } catch (const IoError& error) {
      // Older servers and gateways lack this call. Without it, a job only loses data locality.
      log(LogLevel::kWarn, "tasks will not prefer the hosts of their blocks: {}", error.what());
    }
    return blocks;
  }

  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return std::make_unique<HdfsPart>(path);
  }

  void place(const std::string& staging_folder, const StagedPart& part,
             const std::string& to) const override {
    const std::string from = child_path(staging_folder, part.staged_name);
    // If the staged file is gone, an earlier request whose answer was lost has renamed it. The
    // commit checks afterwards that nothing else has taken the file away.
    if (rename(from, to) || !find(from)) return;
    remove({to});
    const std::string folder = parent_path(to);
    HdfsRequest({"make the folder", "PUT", folder, "MKDIRS"}).run();
    if (rename(from, to) || !find(from)) return;
    throw IoError(fmt::format("cannot rename {} to {}", from, to));
  }

  void remove(const Entry& entry) const override {
    bool removed = false;
    query({"remove", "DELETE", entry.path, "DELETE", "&recursive=true"},
          [&](const Json& answer) { removed = answer.at("boolean"); });
    if (!removed && find(entry.path)) throw IoError("cannot remove " + entry.path);
  }

  void remove_if_empty(const std::string& folder) const override {
    try {
      HdfsRequest({"remove", "DELETE", folder, "DELETE", "&recursive=false"}).run();
    } catch (const IoError&) {
      if (children(folder).empty()) throw;
    }
  }

 private:
  // Returns false if there is a file at `to` or none at `from`. HDFS does not say which.
  static bool rename(const std::string& from, const std::string& to) {
    bool renamed = false;
    query({"rename", "PUT", from, "RENAME", "&destination=" + url_encode(Address(to).path)},
          [&](const Json& answer) { renamed = answer.at("boolean"); });
    return renamed;
  }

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
