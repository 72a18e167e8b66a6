// S3 and compatible stores as a Bucket. It uses Amazon's own library, since Arrow cannot leave a
// multipart upload for another process to complete. What S3 calls the parts of an upload are
// "pieces" here, because a part is a file of a job's output.
#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/UUID.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListMultipartUploadsRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>
#include <fmt/core.h>

#include <mutex>
#include <set>
#include <sstream>

#include "core/base/strings.h"
#include "core/os/environment.h"
#include "storage/connector/bucket.h"

namespace iskra::detail::connector {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;
using Cause = StoreError::Cause;

constexpr const char* kMarkName = "iskra-attempt";
constexpr const char* kAborted =
    "its upload has been aborted, by another job or by a rule of the bucket";
constexpr const char* kBytes = "application/octet-stream";

// A stream over memory that someone else owns.
class SpanStream final : private Aws::Utils::Stream::PreallocatedStreamBuf, public Aws::IOStream {
 public:
  explicit SpanStream(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                              bytes.size()),
        Aws::IOStream(this) {}
};

// What it takes to complete a multipart upload. As the text in StagedPart::upload, it has a line
// for the id, one for the mark, and one for each tag.
struct Multipart {
  static Multipart parse(const std::string& text) {
    std::istringstream lines(text);
    Multipart upload;
    std::getline(std::getline(lines, upload.id), upload.mark);
    for (std::string tag; std::getline(lines, tag);) upload.tags.push_back(tag);
    return upload;
  }
  [[nodiscard]] std::string text() const {
    std::string lines = id + '\n' + mark;
    for (const std::string& tag : tags) lines += '\n' + tag;
    return lines;
  }

  std::string id;
  std::string mark;
  std::vector<std::string> tags;  // The ETag of each piece, in order.
};

Aws::S3::S3ClientConfiguration configuration() {
  static std::once_flag started;
  // The default options leave the library's log off, which would show credentials.
  std::call_once(started, [] { Aws::InitAPI({}); });
  // The instance metadata service is asked for credentials, and not for the region. A bucket names
  // its own region, and outside AWS the question takes seconds to fail.
  Aws::S3::S3ClientConfiguration config(Aws::Client::ClientConfigurationInitValues{true});
  config.disableIMDS = config.credentialProviderConfig.imdsConfig.disableImds =
      lower_case(environment_variable("AWS_EC2_METADATA_DISABLED")) == "true";
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"}) {
    if (std::string url = environment_variable(name); !url.empty()) config.endpointOverride = url;
  }
  config.useVirtualAddressing = config.endpointOverride.empty();
  // Several S3-compatible stores refuse the checksum that the library sends after a body.
  if (!config.endpointOverride.empty() &&
      environment_variable("AWS_REQUEST_CHECKSUM_CALCULATION").empty()) {
    config.checksumConfig.requestChecksumCalculation =
        Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  }
  config.allowSystemProxy = config.credentialProviderConfig.allowSystemProxy = true;
  // The library makes no retries, since retrying() makes them within the request's limits.
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.disableExpectHeader = true;  // It costs a round trip for each piece.
  // A request that waited for a connection would wait beyond its limits.
  constexpr unsigned kMostConnections = 1024;
  config.maxConnections = kMostConnections;
  return config;
}

// Adds a marker for each folder that the keys pass through. An S3-compatible store that keeps real
// folders goes on listing an empty one until it is removed by name.
void add_folders(const std::string& prefix, std::vector<Object>& objects) {
  std::set<std::string> folders{prefix};
  for (const Object& object : objects) {
    for (std::size_t at = prefix.size(); (at = object.key.find('/', at)) != std::string::npos;) {
      folders.insert(object.key.substr(0, ++at));
    }
  }
  std::erase_if(objects, [](const Object& object) { return object.key.ends_with('/'); });
  for (const std::string& folder : folders) objects.push_back({folder});
}

class S3Bucket final : public MultipartBucket {
 public:
  explicit S3Bucket(std::string name)
      : name_(std::move(name)),
        config_(configuration()),
        credentials_(std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>(
            config_.ResolveCredentialProviderConfig())),
        client_(std::make_shared<S3Client>(credentials_, nullptr, config_)) {}

  std::optional<Object> head(const std::string& key) override {
    const std::optional<model::HeadObjectResult> found = properties(key);
    if (!found) return std::nullopt;
    return Object{key, found->GetContentLength(), false, found->GetETag()};
  }

  std::vector<Object> list(const std::string& prefix, Listing listing) override {
    auto request = model::ListObjectsV2Request().WithBucket(name_).WithPrefix(prefix);
    if (listing != Listing::kAll) request.SetDelimiter("/");
    if (listing == Listing::kAny) request.SetMaxKeys(1);
    std::vector<Object> objects;
    for (;;) {
      const auto page = call([&](const S3Client& s3) { return s3.ListObjectsV2(request); });
      for (const model::Object& object : page.GetContents()) {
        objects.push_back({object.GetKey(), object.GetSize()});
      }
      for (const auto& folder : page.GetCommonPrefixes()) objects.push_back({folder.GetPrefix()});
      // A page may be empty and yet not the last.
      if (!page.GetIsTruncated() || (listing == Listing::kAny && !objects.empty())) break;
      if (page.GetNextContinuationToken().empty()) {
        throw IoError("the store has cut a listing short, and does not say how it goes on");
      }
      request.SetContinuationToken(page.GetNextContinuationToken());
    }
    if (listing == Listing::kAll) add_folders(prefix, objects);
    return objects;
  }

  RangeReader open(const std::string& key, const std::string& tag) override {
    return [this, key, tag](std::int64_t offset, std::span<char> into) {
      auto request = about<model::GetObjectRequest>(key).WithRange(
          fmt::format("bytes={}-{}", offset, offset + std::ssize(into) - 1));
      if (!tag.empty()) request.SetIfMatch(tag);
      // A long range is downloaded straight into the caller's buffer. The body of an error goes
      // into the same stream and must fit, so a short range uses the library's own stream, which
      // grows.
      constexpr std::size_t kLongestRefusal = std::size_t{64} << 10;
      const bool is_direct = into.size() >= kLongestRefusal;
      if (is_direct) {
        request.SetResponseStreamFactory([&] {
          return Aws::New<SpanStream>("iskra", std::string_view(into.data(), into.size()));
        });
      }
      const auto answer = call([&](const S3Client& s3) { return s3.GetObject(request); });
      // Some S3-compatible stores ignore If-Match or Range.
      if (answer.GetETag() != tag || answer.GetContentLength() != std::ssize(into)) {
        throw StoreError(Cause::kOther,
                         "the store sent another version or range than was asked for");
      }
      if (!is_direct) answer.GetBody().read(into.data(), std::ssize(into));
    };
  }

  std::unique_ptr<Upload> upload(const std::string& key) override {
    return std::make_unique<S3Upload>(*this, key, "", false);
  }
  std::unique_ptr<Upload> create_pending(const std::string& key, const std::string& mark) override {
    return std::make_unique<S3Upload>(*this, key, mark, true);
  }

  void remove(const Object& object) override {
    ignoring_absence([&](const S3Client& s3) {
      return s3.DeleteObject(about<model::DeleteObjectRequest>(object.key));
    });
  }

  void remove_empty_folder(const std::string& key) override { remove({key + "/"}); }

  void complete(const std::string& key, const std::string& upload) override {
    const Multipart pending = Multipart::parse(upload);
    model::CompletedMultipartUpload pieces;
    for (int number = 0; const std::string& tag : pending.tags) {
      pieces.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(tag));
    }
    const auto request = about<model::CompleteMultipartUploadRequest>(key)
                             .WithUploadId(pending.id)
                             .WithMultipartUpload(std::move(pieces));
    if (ignoring_absence([&](const S3Client& s3) { return s3.CompleteMultipartUpload(request); }))
      return;
    // The upload is unknown. An earlier request whose answer was lost may have completed it, and
    // the object then carries the upload's mark.
    const std::optional<model::HeadObjectResult> found = properties(key);
    if (found && found->GetMetadata().contains(kMarkName) &&
        found->GetMetadata().at(kMarkName) == pending.mark) {
      return;
    }
    throw IoError(kAborted);
  }

  void abort(const std::string& key, const std::string& upload) override {
    const auto request =
        about<model::AbortMultipartUploadRequest>(key).WithUploadId(Multipart::parse(upload).id);
    ignoring_absence([&](const S3Client& s3) { return s3.AbortMultipartUpload(request); });
  }

  std::vector<std::pair<std::string, std::string>> list_pending(
      const std::string& prefix) override {
    auto request = model::ListMultipartUploadsRequest().WithBucket(name_).WithPrefix(prefix);
    std::vector<std::pair<std::string, std::string>> uploads;
    for (;;) {
      const auto page = call([&](const S3Client& s3) { return s3.ListMultipartUploads(request); });
      for (const model::MultipartUpload& upload : page.GetUploads()) {
        uploads.emplace_back(upload.GetKey(), upload.GetUploadId());
      }
      if (!page.GetIsTruncated() || page.GetNextUploadIdMarker() == request.GetUploadIdMarker())
        return uploads;
      request.WithKeyMarker(page.GetNextKeyMarker())
          .SetUploadIdMarker(page.GetNextUploadIdMarker());
    }
  }

 private:
  // A multipart upload, or a single PUT for an object of one piece that need not stay pending.
  class S3Upload final : public Upload {
   public:
    S3Upload(S3Bucket& bucket, std::string key, std::string mark, bool stays_pending)
        : bucket_(bucket),
          key_(std::move(key)),
          upload_{{}, std::move(mark)},
          stays_pending_(stays_pending) {}
    S3Upload(const S3Upload&) = delete;
    S3Upload& operator=(const S3Upload&) = delete;

    ~S3Upload() override {
      if (upload_.id.empty()) return;
      Transfer& transfer = Transfer::current();
      // The engine may have abandoned the request, and the abort must be sent all the same.
      transfer.socket = -1;
      transfer.limits.attempts = 1;
      try {
        bucket_.abort(key_, upload_.id);
      } catch (const IoError&) {
        // The driver aborts the uploads that are still pending in the folder when the save ends.
      }
    }

    void add(std::string_view piece) override {
      if (upload_.id.empty()) begin();
      auto request = bucket_.about<model::UploadPartRequest>(key_)
                         .WithUploadId(upload_.id)
                         .WithPartNumber(static_cast<int>(upload_.tags.size()) + 1)
                         .WithContentLength(std::ssize(piece));
      const auto send = [&](const S3Client& s3) {
        request.SetBody(std::make_shared<SpanStream>(piece));
        return s3.UploadPart(request);
      };
      const auto answer = bucket_.ignoring_absence(send);
      if (!answer) throw IoError(kAborted);
      upload_.tags.push_back(answer->GetETag());
    }

    std::string finish(std::string_view last_piece) override {
      if (upload_.id.empty() && !stays_pending_) {
        auto request =
            bucket_.about<model::PutObjectRequest>(key_).WithContentLength(std::ssize(last_piece));
        request.SetContentType(kBytes);
        bucket_.call([&](const S3Client& s3) {
          request.SetBody(std::make_shared<SpanStream>(last_piece));
          return s3.PutObject(request);
        });
        return {};
      }
      add(last_piece);
      std::string text = upload_.text();
      if (!stays_pending_) bucket_.complete(key_, text);
      upload_.id.clear();
      return text;
    }

   private:
    void begin() {
      if (!stays_pending_) upload_.mark = Aws::Utils::UUID::RandomUUID();
      const auto request = bucket_.about<model::CreateMultipartUploadRequest>(key_)
                               .WithContentType(kBytes)
                               .AddMetadata(kMarkName, upload_.mark);
      upload_.id =
          bucket_.call([&](const S3Client& s3) { return s3.CreateMultipartUpload(request); })
              .GetUploadId();
    }

    S3Bucket& bucket_;
    std::string key_;
    Multipart upload_;
    bool stays_pending_;
  };

  template <class Request>
  [[nodiscard]] Request about(const std::string& key) const {
    return Request().WithBucket(name_).WithKey(key);
  }

  template <class Send>
  using ResultOf =
      std::decay_t<decltype(std::declval<Send>()(std::declval<const S3Client&>()).GetResult())>;

  // Runs a request with retries, and returns its result. Throws StoreError.
  template <class Send>
  ResultOf<Send> call(const Send& send) {
    std::optional<ResultOf<Send>> result;
    retrying([&] {
      auto outcome = send(*client());
      if (!outcome.IsSuccess() && follow_region(outcome.GetError())) outcome = send(*client());
      if (!outcome.IsSuccess()) throw failure_of(outcome.GetError());
      result.emplace(outcome.GetResultWithOwnership());
    });
    return std::move(result).value();
  }

  // Like call(), but returns nothing if there is no such object or upload.
  template <class Send>
  std::optional<ResultOf<Send>> ignoring_absence(const Send& send) {
    try {
      return call(send);
    } catch (const StoreError& error) {
      if (error.cause() != Cause::kNoObject) throw;
      return std::nullopt;
    }
  }

  std::optional<model::HeadObjectResult> properties(const std::string& key) {
    return ignoring_absence(
        [&](const S3Client& s3) { return s3.HeadObject(about<model::HeadObjectRequest>(key)); });
  }

  std::shared_ptr<S3Client> client() {
    const std::lock_guard lock(mutex_);
    return client_;
  }

  // S3 refuses a request that goes to the wrong region, and names the right one. If `error` is such
  // a refusal, this points the client at that region and returns true.
  bool follow_region(const Aws::S3::S3Error& error) {
    using Code = Aws::Http::HttpResponseCode;
    const auto region = error.GetResponseHeaders().find("x-amz-bucket-region");
    if (region == error.GetResponseHeaders().end() ||
        (error.GetResponseCode() != Code::MOVED_PERMANENTLY &&
         error.GetResponseCode() != Code::BAD_REQUEST)) {
      return false;
    }
    const std::lock_guard lock(mutex_);
    if (std::exchange(config_.region, region->second) != region->second) {
      client_ = std::make_shared<S3Client>(credentials_, nullptr, config_);
    }
    return true;
  }

  [[nodiscard]] StoreError failure_of(const Aws::S3::S3Error& error) const {
    constexpr int kBadRequest = 400;
    constexpr int kNotFound = 404;
    const std::string& code = error.GetExceptionName();
    const auto status = static_cast<int>(error.GetResponseCode());
    if (error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION) {
      return transport_failure(error.GetMessage());
    }
    if (code == "NoSuchBucket") return {Cause::kNoBucket, name_};
    std::string text = fmt::format("HTTP {}", status);
    if (!code.empty()) text += fmt::format(", {}: {}", code, error.GetMessage());
    if (status < 0) text = error.GetMessage();
    Cause cause = StoreError::cause_of_status(status);
    if (status == kNotFound) cause = Cause::kNoObject;
    // The answer to a HEAD has no body, so there an expired or invalid token comes as a bare 400.
    if (code == "ExpiredToken" || code == "InvalidToken" ||
        (status == kBadRequest && code.empty())) {
      cause = Cause::kRefused;
    }
    // The library also asks for a retry after an error in the body of a 200, and after it has
    // corrected for a skewed clock.
    if (error.ShouldRetry()) cause = Cause::kBusy;
    if (cause == Cause::kNoObject) return {cause, fmt::format("HTTP {}", status)};
    // The engine redacts only the credentials that are in its environment. Those from a file or a
    // role must be redacted here.
    const Aws::Auth::AWSCredentials used = credentials_->GetAWSCredentials();
    for (const auto& secret :
         {used.GetAWSAccessKeyId(), used.GetAWSSecretKey(), used.GetSessionToken()}) {
      redact(text, secret);
    }
    if (used.IsEmpty() && cause == Cause::kRefused) text += "; the request had none";
    return {cause, text};
  }

  std::string name_;
  std::mutex mutex_;  // Guards config_ and client_, which follow_region() changes.
  Aws::S3::S3ClientConfiguration config_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
  std::shared_ptr<S3Client> client_;
};

}  // namespace

std::unique_ptr<Bucket> open_s3(const Address& address) {
  return std::make_unique<S3Bucket>(address.authority);
}

}  // namespace iskra::detail::connector
