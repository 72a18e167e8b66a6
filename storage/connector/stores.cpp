// Requests to object stores.
#include <arrow/buffer.h>
#include <arrow/filesystem/azurefs.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "core/variables.h"
#include "storage/address.h"
#include "storage/connector/requests.h"
#include "storage/retries.h"

namespace iskra::detail::connector {
namespace {

namespace fs = arrow::fs;
using Store = std::shared_ptr<fs::FileSystem>;

class BackOff final : public fs::S3RetryStrategy {
 public:
  bool ShouldRetry(const AWSErrorDetail& error, std::int64_t retries) override {
    return error.should_retry && retries + 1 < attempts_;
  }
  std::int64_t CalculateDelayBeforeNextRetry(const AWSErrorDetail& /*error*/,
                                             std::int64_t retries) override {
    return back_off(static_cast<int>(retries) + 1).count();
  }

 private:
  int attempts_ = store_attempts();
};

Store open_s3(const Address& address) {
  constexpr double kSilentSeconds = 30;
  fs::S3GlobalOptions global = fs::S3GlobalOptions::Defaults();
  global.log_level = fs::S3LogLevel::Off;  // Its log shows credentials.
  if (!fs::IsS3Initialized()) check(fs::InitializeS3(global));
  // Without a region or an endpoint, this asks AWS where the bucket is.
  auto options = checked(fs::S3Options::FromUri("s3://" + address.authority));
  options.retry_strategy = std::make_shared<BackOff>();
  options.connect_timeout = options.request_timeout = kSilentSeconds;
  options.background_writes = false;  // Its queue of parts has no bound.
  options.allow_delayed_open = true;  // A small file is then one request.
  return checked(fs::S3FileSystem::Make(options));
}

Store open_azure(const Address& address) {
  auto options = checked(fs::AzureOptions::FromUri("abfss://" + address.authority, nullptr));
  if (const std::string key = environment_variable("AZURE_STORAGE_KEY"); !key.empty()) {
    check(options.ConfigureAccountKeyCredential(key));
  } else if (const std::string sas = environment_variable("AZURE_STORAGE_SAS_TOKEN");
             !sas.empty()) {
    check(options.ConfigureSASCredential(sas.starts_with('?') ? sas : "?" + sas));
  }
  options.background_writes = false;
  return checked(fs::AzureFileSystem::Make(options));
}

Store open_store(const Address& address) {
  if (address.scheme.starts_with("s3")) return open_s3(address);
  if (address.scheme.starts_with("abfs")) return open_azure(address);
  fs::GcsOptions options = fs::GcsOptions::Defaults();
  constexpr double kRetrySeconds = 60;  // Its own limit is a quarter of an hour.
  options.retry_limit_seconds = kRetrySeconds;
  return checked(fs::GcsFileSystem::Make(options));
}

// An object or a folder, as Arrow names it.
struct Place {
  explicit Place(const std::string& url) : address(url) {
    static std::mutex mutex;
    static std::map<std::string, Store> stores;
    const std::lock_guard lock(mutex);
    Store& known = stores[address.root()];
    if (!known) known = open_store(address);
    store = known;
  }

  [[nodiscard]] std::string bucket() const {
    return address.authority.substr(0, address.authority.find('@'));
  }
  [[nodiscard]] std::string path() const { return bucket() + address.path; }

  // With the size known, opening takes no request.
  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> open(std::int64_t size) const {
    fs::FileInfo info(path(), fs::FileType::File);
    info.set_size(size);
    return checked(store->OpenInputFile(info));
  }

  Address address;
  Store store;
};

Entry entry_of(std::string url, const fs::FileInfo& info) {
  return {std::move(url), info.IsFile() ? info.size() : 0, info.IsDirectory()};
}

// The answer to a request for an object's properties has no body, so the store cannot say more.
void check_access(const arrow::Status& status) {
  if (status.message().find("ACCESS_DENIED") == std::string::npos) return;
  throw IoError("the store refused access; check the credentials, and what they may do");
}

// The object appears only if `fill` returns.
void upload(const Place& place, const std::function<void(arrow::io::OutputStream&)>& fill) {
  const auto stream = checked(place.store->OpenOutputStream(place.path()));
  try {
    fill(*stream);
    check(stream->Close());
  } catch (...) {
    (void)stream->Abort();
    throw;
  }
}

}  // namespace

std::string find(Reader arguments) {
  const Place place(arguments.read<std::string>());
  const arrow::Result<fs::FileInfo> info = place.store->GetFileInfo(place.path());
  check_access(info.status());
  if (checked(info).type() != fs::FileType::NotFound) {
    return encoded(std::optional(entry_of(place.address.url(), *info)));
  }
  // Credentials may reach a folder and not its bucket, so a failure here says nothing.
  const arrow::Result<fs::FileInfo> bucket = place.store->GetFileInfo(place.bucket());
  if (bucket.ok() && bucket->type() == fs::FileType::NotFound) {
    throw IoError(fmt::format("the bucket {} does not exist", place.bucket()));
  }
  return encoded(std::optional<Entry>());
}

// Arrow shows an object's ETag or generation only when it opens the object without a known size.
std::string version(Reader arguments) {
  const Place place(arguments.read<std::string>());
  const auto opened = place.store->OpenInputFile(place.path());
  if (arrow::internal::ErrnoFromStatus(opened.status()) == ENOENT) {
    return encoded(std::optional<FileVersion>());
  }
  check_access(opened.status());
  const auto file = checked(opened);
  FileVersion found{checked(file->GetSize())};
  const auto properties = checked(file->ReadMetadata());
  for (const char* name : {"generation", "ETag", "Last-Modified"}) {
    if (found.tag.empty() && properties) found.tag = properties->Get(name).ValueOr("");
  }
  return encoded(std::optional(found));
}

std::string list(Reader arguments) {
  const Place place(arguments.read<std::string>());
  fs::FileSelector selector;
  selector.base_dir = place.path();
  selector.allow_not_found = true;
  std::vector<Entry> entries;
  for (const fs::FileInfo& info : checked(place.store->GetFileInfo(selector))) {
    entries.push_back(entry_of(place.address.url() + "/" + info.base_name(), info));
  }
  return encoded(entries);
}

void read(Reader arguments, Conversation& engine) {
  const Place place(arguments.read<std::string>());
  const auto file = place.open(arguments.read<std::int64_t>());
  const auto [offset, length] = arguments.read<ByteRange>();
  engine.send(Say::kDone, std::string_view(*checked(file->ReadAt(offset, length))));
}

void create(Reader arguments, Conversation& engine) {
  upload(Place(arguments.read<std::string>()), [&](arrow::io::OutputStream& stream) {
    for (Conversation::Message message; (message = engine.receive()).say == Say::kData;) {
      check(stream.Write(message.bytes));
    }
  });
}

void copy(Reader arguments) {
  constexpr std::int64_t kPieceBytes = std::int64_t{16} << 20;
  const Place from(arguments.read<std::string>());
  const auto size = arguments.read<std::int64_t>();
  const Place to(arguments.read<std::string>());
  if (size <= arguments.read<std::int64_t>())
    return check(from.store->CopyFile(from.path(), to.path()));
  upload(to, [&, file = from.open(size)](arrow::io::OutputStream& stream) {
    for (std::int64_t offset = 0; offset < size; offset += kPieceBytes) {
      const std::int64_t length = std::min(kPieceBytes, size - offset);
      const auto piece = checked(file->ReadAt(offset, length));
      if (piece->size() != length) throw IoError("the object has become shorter");
      check(stream.Write(piece));
    }
  });
}

void remove(Reader arguments) {
  const Place place(arguments.read<std::string>());
  const arrow::Status status = arguments.read<bool>() ? place.store->DeleteDir(place.path())
                                                      : place.store->DeleteFile(place.path());
  if (status.ok()) return;
  const arrow::Result<fs::FileInfo> left = place.store->GetFileInfo(place.path());
  if (!left.ok() || left->type() != fs::FileType::NotFound) check(status);
}

}  // namespace iskra::detail::connector
