// S3, Google Cloud Storage and Azure's blobs, through the connector.
#include "storage/object_store.h"

#include <fmt/core.h>

#include "storage/connector.h"
#include "storage/remote_file_system.h"

namespace iskra::detail {
namespace {

template <class... Arguments>
std::string ask(const std::string& what, Say request, const Arguments&... arguments) {
  std::string answer;
  surviving_connector(
      [&] { answer = ConnectorRequest(what, request, arguments...).receive().bytes; });
  return answer;
}

class Object final : public RemoteFile {
 public:
  using RemoteFile::RemoteFile;

 private:
  std::string_view fetch(std::int64_t offset, std::int64_t length) const override {
    if (!next_ || asked_ != ByteRange(offset, length)) prefetch(offset, length);
    current_ = std::move(next_);
    return current_->receive().bytes;
  }

  void prefetch(std::int64_t offset, std::int64_t length) const override {
    asked_ = {offset, length};
    next_ = std::make_unique<ConnectorRequest>(
        fmt::format("cannot read {} at offset {}", path(), offset), Say::kRead, path(), size(),
        asked_);
  }

  mutable std::unique_ptr<ConnectorRequest> current_;
  mutable std::unique_ptr<ConnectorRequest> next_;
  mutable ByteRange asked_;
};

class Upload final : public PartFile {
 public:
  explicit Upload(const std::string& path) : request_("cannot write " + path, Say::kCreate, path) {}

  void write(std::string_view bytes) override { request_.send(Say::kData, bytes); }
  void close() override {
    request_.send(Say::kDone);
    // The upload can no longer be called off. If a cancelled task ended before it, the object
    // would appear after the driver has cleaned up.
    request_.defer_cancellation(std::chrono::seconds(3));
    request_.receive();
  }

 private:
  ConnectorRequest request_;
};

class ObjectStore final : public RemoteFileSystem {
 public:
  [[nodiscard]] std::optional<Entry> find(const std::string& path) const override {
    return decoded<std::optional<Entry>>(ask("cannot reach " + path, Say::kFind, path));
  }
  [[nodiscard]] std::optional<FileVersion> version(const std::string& path) const override {
    return decoded<std::optional<FileVersion>>(ask("cannot reach " + path, Say::kVersion, path));
  }
  [[nodiscard]] std::vector<Entry> children(const std::string& folder) const override {
    return decoded<std::vector<Entry>>(ask("cannot list " + folder, Say::kList, folder));
  }
  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return std::make_unique<Upload>(path);
  }
  void transfer(const Entry& from, const std::string& to) const override {
    copy_object(from, to, kLargestServerCopy);
  }
  void remove(const Entry& entry) const override {
    ask("cannot remove " + entry.path, Say::kRemove, entry.path, entry.is_folder);
  }

 private:
  [[nodiscard]] std::unique_ptr<ReadableFile> open_found(const std::string& path,
                                                         FileVersion version) const override {
    return std::make_unique<Object>(*this, path, std::move(version));
  }
};

}  // namespace

void copy_object(const Entry& from, const std::string& to, std::int64_t largest_on_server) {
  ask(fmt::format("cannot copy {} to {}", from.path, to), Say::kCopy, from.path, from.size, to,
      largest_on_server);
}

const FileSystem& object_store() {
  static const auto* const kInstance = new ObjectStore;
  return *kInstance;
}

}  // namespace iskra::detail
