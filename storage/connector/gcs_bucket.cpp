// Google Cloud Storage as a Bucket, through Arrow's file system. The comments name what Arrow's
// cpp/src/arrow/filesystem/gcsfs.cc does that this file works around. Google's library retries
// requests by itself, so this file does not call retrying().
#include <arrow/filesystem/gcsfs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>
#include <unistd.h>

#include "core/os/environment.h"
#include "storage/connector/bucket.h"

namespace iskra::detail::connector {
namespace {

namespace fs = arrow::fs;

bool is_absent(const arrow::Status& status) {
  return arrow::internal::ErrnoFromStatus(status) == ENOENT;
}

void check_gcs(const arrow::Status& status) {
  using Cause = StoreError::Cause;
  if (status.ok()) return;
  // The message has the form "google::cloud::Status(CODE: text error_info={...})".
  std::string text = status.message().substr(status.message().find('(') + 1);
  text = text.substr(0, std::min(text.find(" error_info={"), text.rfind(')')));
  const auto has = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (has("access token") || has("credentials file") ||
      arrow::internal::ErrnoFromStatus(status) == EACCES) {
    throw StoreError(Cause::kRefused, text);
  }
  if (has("CURL error")) throw transport_failure(text);
  if (has("Retry policy exhausted")) throw StoreError(Cause::kBusy, text);
  throw StoreError(is_absent(status) ? Cause::kNoObject : Cause::kOther, text);
}

template <class T>
T checked_gcs(arrow::Result<T> result) {
  check_gcs(result.status());
  return std::move(result).ValueUnsafe();
}

std::string property(arrow::io::RandomAccessFile& file, const char* name) {
  return checked_gcs(file.ReadMetadata())->Get(name).ValueOr("");
}

class GcsUpload final : public Upload {
 public:
  explicit GcsUpload(std::shared_ptr<arrow::io::OutputStream> stream)
      : stream_(std::move(stream)) {}
  GcsUpload(const GcsUpload&) = delete;
  GcsUpload& operator=(const GcsUpload&) = delete;

  // Arrow has no way to abort an upload: closing or destroying its stream finishes the object with
  // whatever has been written. So the stream is closed while this thread's HTTP requests are
  // refused. Google drops the unfinished upload after a week.
  ~GcsUpload() override {
    Transfer::current().refuses_http = true;
    (void)stream_->Close();
    Transfer::current().refuses_http = false;
  }

  void add(std::string_view piece) override { check_gcs(stream_->Write(piece)); }
  std::string finish(std::string_view last_piece) override {
    add(last_piece);
    check_gcs(stream_->Close());
    return {};
  }

 private:
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

class GcsBucket final : public CopyingBucket {
 public:
  explicit GcsBucket(std::string name) : name_(std::move(name)) {
    // Google's error would quote the variable's value, which by mistake may be the secret key
    // itself and not a file's name.
    const std::string file = environment_variable("GOOGLE_APPLICATION_CREDENTIALS");
    if (!file.empty() && access(file.c_str(), R_OK) != 0) {
      throw StoreError(StoreError::Cause::kRefused, "the variable names no file that can be read");
    }
    fs::GcsOptions options = fs::GcsOptions::Defaults();
    // Half of the time limit leaves room for the library's last pause and its last attempt.
    options.retry_limit_seconds = static_cast<double>(RequestLimits::ordinary().total.count()) / 2;
    if (const std::string url = environment_variable("ISKRA_GCS_ENDPOINT"); !url.empty()) {
      options.scheme = Address::scheme_of(url);
      if (options.scheme != "https" && options.scheme != "http") {
        throw ConfigError("ISKRA_GCS_ENDPOINT must start with https:// or http://");
      }
      options.endpoint_override = url.substr(0, url.find_last_not_of('/') + 1)
                                      .substr(options.scheme.size() + std::strlen("://"));
    }
    store_ = checked_gcs(fs::GcsFileSystem::Make(options));
  }

  std::optional<Object> head(const std::string& key) override {
    const auto opened = store_->OpenInputFile(path_of(key));
    if (is_absent(opened.status())) return std::nullopt;
    const auto file = checked_gcs(opened);
    // Google sends such an object decompressed and whole, whatever range is asked for, and states
    // its compressed size.
    if (property(*file, "Content-Encoding") == "gzip" &&
        property(*file, "Cache-Control").find("no-transform") == std::string::npos) {
      throw IoError(
          "it has Content-Encoding: gzip, so Google does not serve it in ranges; remove that "
          "property and end its name with .gz, or upload it uncompressed");
    }
    return Object{key, checked_gcs(file->GetSize()),
                  property(*file, "metadata.arrow/gcsfs") == "directory",
                  property(*file, "generation")};
  }

  // Arrow drops the folders from a listing with a delimiter, so even kChildren lists every key at
  // any depth.
  std::vector<Object> list(const std::string& prefix, Listing listing) override {
    fs::FileSelector selector;
    selector.base_dir = path_of(prefix);
    selector.base_dir.pop_back();
    // GetFileInfo on a folder is cheap, since it reads one page, and it sees a folder that has only
    // a marker. But it takes a failure for an empty page, so only a yes is trusted.
    if (listing == Listing::kAny && !prefix.empty() &&
        checked_gcs(store_->GetFileInfo(selector.base_dir)).IsDirectory()) {
      return {{prefix}};
    }
    selector.recursive = selector.allow_not_found = true;
    selector.max_recursion = kDeepest;
    std::vector<Object> objects;
    for (const fs::FileInfo& info : checked_gcs(store_->GetFileInfo(selector))) {
      objects.push_back({info.path().substr(name_.size() + 1), info.IsFile() ? info.size() : 0,
                         info.IsDirectory()});
    }
    // Arrow leaves out the marker of the listed folder itself.
    if (listing == Listing::kAll) objects.push_back({prefix, 0, true});
    if (listing == Listing::kAny && objects.empty()) check_bucket();
    return objects;
  }

  // The first call on an Arrow file, whichever it is, starts a download from the object's
  // beginning. So the file stays open, and that download serves the reads for as long as they are
  // sequential.
  RangeReader open(const std::string& key, const std::string& tag) override {
    const auto file = checked_gcs(store_->OpenInputFile(path_of(key)));
    if (property(*file, "generation") != tag) {
      throw StoreError(StoreError::Cause::kNoObject, "it has been replaced");
    }
    // Of the file's calls, only Tell reports why that download has failed.
    check_gcs(file->Tell().status());
    return [file, position = std::int64_t{0}](std::int64_t offset, std::span<char> into) mutable {
      const std::int64_t size = std::ssize(into);
      const bool follows = offset == position;
      if (follows) position += size;
      if (checked_gcs(follows ? file->Read(size, into.data())
                              : file->ReadAt(offset, size, into.data())) != size) {
        throw StoreError(StoreError::Cause::kOther, "the store's answer was cut short");
      }
    };
  }

  std::unique_ptr<Upload> upload(const std::string& key) override {
    return std::make_unique<GcsUpload>(checked_gcs(store_->OpenOutputStream(path_of(key), {})));
  }

  void remove(const Object& object) override {
    const std::string path = path_of(object.key.substr(0, object.key.find_last_not_of('/') + 1));
    const arrow::Status status =
        object.is_marker ? store_->DeleteDir(path) : store_->DeleteFile(path);
    if (is_absent(status) || status.message().starts_with("No such directory")) return;
    // Beside a file of the folder's name, Arrow will not remove the marker, which does no harm.
    if (!object.is_marker || status.message().find("conflicts with") == std::string::npos) {
      check_gcs(status);
    }
  }

  void copy(const std::string& from, const std::string& to) override {
    check_gcs(store_->CopyFile(path_of(from), path_of(to)));
  }

 private:
  static constexpr int kDeepest = 1024;  // A key has at most this many bytes.

  [[nodiscard]] std::string path_of(const std::string& key) const { return name_ + "/" + key; }

  // Throws if the bucket does not exist. Credentials may give access to a bucket's objects and not
  // to its properties, so a refusal is ignored.
  void check_bucket() {
    const arrow::Result<fs::FileInfo> info = store_->GetFileInfo(name_);
    if (info.ok() && info->type() == fs::FileType::NotFound) {
      throw StoreError(StoreError::Cause::kNoBucket, name_);
    }
  }

  std::string name_;
  std::shared_ptr<fs::GcsFileSystem> store_;
};

}  // namespace

std::unique_ptr<Bucket> open_gcs(const Address& address) {
  return std::make_unique<GcsBucket>(address.authority);
}

}  // namespace iskra::detail::connector
