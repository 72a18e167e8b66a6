// The FileSystem for S3, Google Cloud Storage and Azure Blob Storage. Each call is a request to the
// connector, whose side is storage/connector/objects.cpp.
#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "storage/fs/address.h"
#include "storage/fs/remote/connector_client.h"
#include "storage/fs/remote/remote_file_system.h"

namespace iskra::detail {
namespace {

using Purpose = ConnectorRequest::Purpose;

Purpose to(const char* verb, const std::string& path) {
  return {fmt::format("{} {}", verb, path), Address::scheme_of(path)};
}

// Makes a request that has a single answer and is safe to repeat, and returns that answer.
template <class... Arguments>
std::string ask(const Purpose& purpose, ConnectorMessage request, const Arguments&... arguments) {
  std::string answer;
  retry_if_connector_lost(
      [&] { answer = ConnectorRequest(purpose, request, arguments...).receive().bytes; });
  return answer;
}

// An object that is open for reading. The connector keeps it open for as long as request_ lives,
// and can fetch the next range while the task works on the current one.
class Object final : public RemoteFile {
 public:
  using RemoteFile::RemoteFile;

 private:
  std::string_view fetch(std::int64_t offset, std::int64_t length) const override {
    // A request that has failed is of no more use, so the next read must open the object again.
    absl::Cleanup drop_request = [this] {
      request_.reset();
      asked_.reset();
    };
    if (asked_ && *asked_ != ByteRange(offset, length)) take_answer();
    if (!asked_) prefetch(offset, length);
    const std::string_view bytes = take_answer();
    std::move(drop_request).Cancel();
    return bytes;
  }

  void prefetch(std::int64_t offset, std::int64_t length) const override {
    if (!request_) request_.emplace(to("read", path()), ConnectorMessage::kOpen, path(), version());
    asked_ = {offset, length};
    request_->send(ConnectorMessage::kWant, encoded(*asked_));
  }

  std::string_view take_answer() const {  // NOLINT(modernize-use-nodiscard): it also waits.
    asked_.reset();
    return request_->receive().bytes;
  }

  mutable std::optional<ConnectorRequest> request_;
  mutable std::optional<ByteRange> asked_;  // The range whose answer is still to be taken.
};

class Upload final : public PartFile {
 public:
  explicit Upload(const std::string& path)
      : request_(to("write", path), ConnectorMessage::kCreate, path) {}

  // An upload that stays pending. close() sets `pending` to the text that completes it.
  Upload(const std::string& path, const std::string& mark, std::string& pending)
      : request_(to("write", path), ConnectorMessage::kCreatePendingUpload, path, mark),
        pending_(&pending) {}

  // Sends the bytes in small messages, so that no single wait, with its time limit, has to cover
  // more than one request to the store.
  void write(std::string_view bytes) override {
    constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
    for (std::size_t at = 0; at < bytes.size(); at += kPieceBytes) {
      request_.send(ConnectorMessage::kData, bytes.substr(at, kPieceBytes));
    }
  }

  void close() override {
    request_.send(ConnectorMessage::kDone);
    request_.let_file_land();
    const std::string_view answer = request_.receive().bytes;
    if (pending_ != nullptr) *pending_ = answer;
  }

 private:
  ConnectorRequest request_;
  std::string* pending_ = nullptr;
};

// Whether parts are staged as pending uploads to their final names. S3 needs that, since it copies
// an object byte by byte. Google and Azure copy within a bucket by reference, and cannot hide an
// upload that has all its bytes, so there a part is staged as a file and then copied.
bool has_pending_uploads(const std::string& path) { return path.starts_with("s3"); }

class ObjectStore final : public RemoteFileSystem {
 public:
  [[nodiscard]] std::optional<Entry> find(const std::string& path) const override {
    return decoded<std::optional<Entry>>(ask(to("reach", path), ConnectorMessage::kFind, path));
  }
  [[nodiscard]] std::optional<FileVersion> version(const std::string& path) const override {
    return decoded<std::optional<FileVersion>>(
        ask(to("open", path), ConnectorMessage::kVersion, path));
  }
  [[nodiscard]] std::vector<Entry> children(const std::string& folder) const override {
    return decoded<std::vector<Entry>>(ask(to("list", folder), ConnectorMessage::kList, folder));
  }
  [[nodiscard]] std::unique_ptr<PartFile> create(const std::string& path) const override {
    return std::make_unique<Upload>(path);
  }

  void place(const std::string& staging_folder, const StagedPart& part,
             const std::string& path) const override {
    Purpose purpose = to("commit", path);
    purpose.limits = RequestLimits::for_copy();
    if (part.upload.empty()) {
      ask(purpose, ConnectorMessage::kCopy, child_path(staging_folder, part.staged_name), path);
    } else {
      ask(purpose, ConnectorMessage::kCompleteUpload, path, part.upload);
    }
  }

  void remove(const Entry& entry) const override {
    ask(to("remove", entry.path), ConnectorMessage::kRemove, entry.path, entry.is_folder);
  }

  void remove_if_empty(const std::string& folder) const override {
    ask(to("remove", folder), ConnectorMessage::kRemoveIfEmpty, folder);
  }

  [[nodiscard]] std::vector<StagedPart> pending_uploads(const std::string& folder) const override {
    if (!has_pending_uploads(folder)) return {};
    return decoded<std::vector<StagedPart>>(ask(to("list the unfinished uploads in", folder),
                                                ConnectorMessage::kPendingUploads, folder));
  }

  void abort_upload(const std::string& folder, const StagedPart& part) const override {
    const std::string path = child_path(folder, part.final_name);
    ask(to("abort an upload to", path), ConnectorMessage::kAbortUpload, path, part.upload);
  }

 private:
  [[nodiscard]] std::unique_ptr<PartFile> begin_part(const std::string& staging_folder,
                                                     StagedPart& part) const override {
    if (!has_pending_uploads(staging_folder))
      return RemoteFileSystem::begin_part(staging_folder, part);
    // The staging folder is FOLDER/_temporary/TOKEN or FOLDER/_iskra_updates/TOKEN.
    const std::string folder = parent_path(parent_path(staging_folder));
    const std::string mark = fmt::format("{}-{}", name_of({staging_folder}), part.staged_name);
    return std::make_unique<Upload>(child_path(folder, part.final_name), mark, part.upload);
  }

  [[nodiscard]] std::unique_ptr<ReadableFile> open_found(const std::string& path,
                                                         FileVersion version) const override {
    return std::make_unique<Object>(*this, path, std::move(version));
  }
};

}  // namespace

const FileSystem& object_store() {
  static const auto* const kInstance = new ObjectStore;
  return *kInstance;
}

}  // namespace iskra::detail
