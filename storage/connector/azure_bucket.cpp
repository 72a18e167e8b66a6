// A container of Azure Blob Storage as a Bucket, through Microsoft's own library. The blob service
// also serves accounts with a hierarchical namespace, and shows their folders as blobs with the
// metadata hdi_isfolder.
#include <fmt/core.h>

#include <azure/core/base64.hpp>
#include <azure/core/http/curl_transport.hpp>
#include <azure/identity/default_azure_credential.hpp>
#include <azure/storage/blobs.hpp>
#include <thread>

#include "core/base/strings.h"
#include "core/os/environment.h"
#include "storage/connector/bucket.h"

namespace iskra::detail::connector {
namespace {

namespace blobs = Azure::Storage::Blobs;
using Azure::Core::Context;
using Cause = StoreError::Cause;

// A context that gives a call a deadline. The library reads and writes its sockets itself, so the
// time limits that transfer.cpp gives libcurl cover only the connection and the handshake.
Context within(std::chrono::seconds limit) {
  return Context().WithDeadline(std::chrono::system_clock::now() + limit);
}
Context unless_stalled() { return within(Transfer::current().limits.stall()); }

// The library reports no progress while it sends, so a stall cannot be told from a slow upload. A
// large body therefore gets all the time that the request has.
Context to_send(std::string_view body) {
  constexpr std::size_t kSmall = std::size_t{1} << 20;
  return body.size() < kSmall ? unless_stalled() : within(Transfer::current().limits.total);
}

Azure::Core::IO::MemoryBodyStream stream_of(std::string_view bytes) {
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                           bytes.size());
}

bool marks_folder(const Azure::Storage::Metadata& metadata) {
  const auto mark = metadata.find("hdi_isfolder");
  return mark != metadata.end() && lower_case(mark->second) == "true";
}

// The URL of the blob service. The host in a path is ACCOUNT.dfs.SUFFIX, where the suffix tells
// Azure's public cloud from its national ones.
std::string endpoint_of(const std::string& account, const std::string& host) {
  if (std::string named = environment_variable("AZURE_STORAGE_ENDPOINT"); !named.empty()) {
    return named.substr(0, named.find_last_not_of('/') + 1);
  }
  if (host == account) return fmt::format("https://{}.blob.core.windows.net", account);
  std::string blob_host = host;
  if (const std::size_t at = host.find(".dfs."); at != std::string::npos) {
    blob_host.replace(at + 1, 3, "blob");
  }
  return "https://" + blob_host;
}

blobs::BlobContainerClient client_for(const std::string& container, const std::string& host) {
  const std::string account = host.substr(0, host.find('.'));
  const std::string url = endpoint_of(account, host) + "/" + container;
  Azure::Core::Http::CurlTransportOptions curl;
  curl.NoSignal = true;
  blobs::BlobClientOptions options;
  options.Retry.MaxRetries = 0;  // retrying() makes the retries, within the request's limits.
  options.Transport.Transport = std::make_shared<Azure::Core::Http::CurlTransport>(curl);
  if (const std::string key = environment_variable("AZURE_STORAGE_KEY"); !key.empty()) {
    try {
      Azure::Core::Convert::Base64Decode(key);
    } catch (const std::exception&) {
      throw StoreError(Cause::kRefused, "the key is not base64");
    }
    return blobs::BlobContainerClient(
        url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account, key), options);
  }
  if (const std::string sas = environment_variable("AZURE_STORAGE_SAS_TOKEN"); !sas.empty()) {
    return blobs::BlobContainerClient(url + (sas.starts_with('?') ? "" : "?") + sas, options);
  }
  return blobs::BlobContainerClient(
      url, std::make_shared<Azure::Identity::DefaultAzureCredential>(), options);
}

class AzureBucket final : public CopyingBucket {
 public:
  AzureBucket(std::string name, const std::string& host)
      : name_(std::move(name)), client_(client_for(name_, host)) {}

  std::optional<Object> head(const std::string& key) override {
    std::optional<Object> found;
    ignoring_absence([&] {
      const auto blob = client_.GetBlobClient(key).GetProperties({}, unless_stalled()).Value;
      found = {key, blob.BlobSize, marks_folder(blob.Metadata), blob.ETag.ToString()};
    });
    return found;
  }

  std::vector<Object> list(const std::string& prefix, Listing listing) override {
    blobs::ListBlobsOptions options;
    options.Prefix = prefix;
    options.Include = blobs::Models::ListBlobsIncludeFlags::Metadata;
    if (listing == Listing::kAny) options.PageSizeHint = 1;
    std::vector<Object> objects;
    const auto take = [&](const auto& page) {
      for (const blobs::Models::BlobItem& blob : page.Blobs) {
        objects.push_back({blob.Name, blob.BlobSize, marks_folder(blob.Details.Metadata)});
      }
      options.ContinuationToken = page.NextPageToken.ValueOr("");
    };
    // A page may be empty and yet not the last.
    do {
      call([&] {
        if (listing == Listing::kAll) return take(client_.ListBlobs(options, unless_stalled()));
        const auto page = client_.ListBlobsByHierarchy("/", options, unless_stalled());
        take(page);
        for (const std::string& folder : page.BlobPrefixes) objects.push_back({folder});
      });
      Transfer::current().note_progress();
    } while (!options.ContinuationToken.Value().empty() &&
             (listing != Listing::kAny || objects.empty()));
    return objects;
  }

  RangeReader open(const std::string& key, const std::string& tag) override {
    return
        [this, blob = client_.GetBlobClient(key), tag](std::int64_t offset, std::span<char> into) {
          blobs::DownloadBlobOptions options;
          options.AccessConditions.IfMatch = Azure::ETag(tag);
          call([&] {
            options.Range = {offset, std::ssize(into)};
            const auto body = std::move(blob.Download(options, unless_stalled()).Value.BodyStream);
            while (!into.empty()) {
              const std::size_t count = body->Read(reinterpret_cast<std::uint8_t*>(into.data()),
                                                   into.size(), unless_stalled());
              if (count == 0) throw StoreError(Cause::kUnreachable, "its answer was cut short");
              into = into.subspan(count);
              offset += static_cast<std::int64_t>(count);
            }
          });
        };
  }

  std::unique_ptr<Upload> upload(const std::string& key) override {
    return std::make_unique<BlockBlobUpload>(*this, client_.GetBlockBlobClient(key));
  }

  void remove(const Object& object) override {
    blobs::DeleteBlobOptions options;
    if (!object.is_marker) {
      options.DeleteSnapshots = blobs::Models::DeleteSnapshotsOption::IncludeSnapshots;
    }
    ignoring_absence([&] { client_.GetBlobClient(object.key).Delete(options, unless_stalled()); });
  }

  void remove_empty_folder(const std::string& key) override {
    if (const std::optional<Object> found = head(key); found && found->is_marker) remove(*found);
  }

  void copy(const std::string& from, const std::string& to) override {
    using Status = blobs::Models::CopyStatus;
    const blobs::BlobClient blob = client_.GetBlobClient(to);
    std::string status;
    call([&] {
      const std::string source = client_.GetBlobClient(from).GetUrl();
      status = blob.StartCopyFromUri(source, {}, unless_stalled())
                   .GetRawResponse()
                   .GetHeaders()
                   .at("x-ms-copy-status");
    });
    const auto deadline = std::chrono::steady_clock::now() + Transfer::current().limits.total;
    while (status == Status::Pending.ToString() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
      call([&] {
        const auto found = blob.GetProperties({}, unless_stalled()).Value;
        status = found.CopyStatus.ValueOr(Status::Aborted).ToString();
      });
    }
    if (status != Status::Success.ToString()) throw IoError("the store's copy is " + status);
  }

 private:
  // Stages each piece as an Azure block, and commits the list of them at the end. An abandoned
  // upload needs no cleanup, since Azure drops uncommitted Azure blocks after a week.
  class BlockBlobUpload final : public Upload {
   public:
    BlockBlobUpload(const AzureBucket& bucket, blobs::BlockBlobClient blob)
        : bucket_(bucket), blob_(std::move(blob)) {}

    void add(std::string_view piece) override {
      // Azure wants ids that are valid base64 and all of one length, which eight digits are.
      ids_.push_back(fmt::format("{:08}", ids_.size()));
      bucket_.call([&] {
        auto body = stream_of(piece);
        blob_.StageBlock(ids_.back(), body, {}, to_send(piece));
      });
    }

    std::string finish(std::string_view last_piece) override {
      if (ids_.empty()) {
        bucket_.call([&] {
          auto body = stream_of(last_piece);
          blob_.Upload(body, {}, to_send(last_piece));
        });
      } else {
        add(last_piece);
        bucket_.call([&] { blob_.CommitBlockList(ids_, {}, unless_stalled()); });
      }
      return {};
    }

   private:
    const AzureBucket& bucket_;
    blobs::BlockBlobClient blob_;
    std::vector<std::string> ids_;
  };

  // Runs a request with retries, and turns the library's exceptions into StoreError.
  void call(const std::function<void()>& request) const {
    retrying([&] {
      if (Transfer::current().is_abandoned()) throw ConnectorSocket::EndOfStream{};
      try {
        request();
      } catch (const Azure::Core::Http::TransportException& error) {
        throw transport_failure(error.what());
      } catch (const Azure::Core::RequestFailedException& error) {
        throw failure_of(error);
      } catch (const Azure::Core::OperationCancelledException&) {
        throw StoreError(Cause::kUnreachable, "the request timed out");
      } catch (const Azure::Core::Credentials::AuthenticationException& error) {
        const std::string_view text = error.what();  // The rest is advice on debugging.
        throw StoreError(Cause::kRefused, std::string(text.substr(0, text.find('\n'))));
      }
    });
  }

  void ignoring_absence(const std::function<void()>& request) const {
    try {
      call(request);
    } catch (const StoreError& error) {
      if (error.cause() != Cause::kNoObject) throw;
    }
  }

  // Builds the message from the error's fields. The library's own text has the request's URL, which
  // may hold the signature of a shared access token.
  [[nodiscard]] StoreError failure_of(const Azure::Core::RequestFailedException& error) const {
    if (error.ErrorCode == "ContainerNotFound") return {Cause::kNoBucket, name_};
    const auto status = static_cast<int>(error.StatusCode);
    std::string text = fmt::format("HTTP {}", status);
    if (!error.ErrorCode.empty()) text += ", " + error.ErrorCode;
    if (!error.Message.empty()) text += ": " + error.Message.substr(0, error.Message.find('\n'));
    if (error.ErrorCode == "InvalidAuthenticationInfo") return {Cause::kRefused, text};
    const bool is_absent = error.StatusCode == Azure::Core::Http::HttpStatusCode::NotFound;
    return {is_absent ? Cause::kNoObject : StoreError::cause_of_status(status), text};
  }

  std::string name_;
  blobs::BlobContainerClient client_;
};

}  // namespace

std::unique_ptr<Bucket> open_azure(const Address& address) {
  const std::size_t at = address.authority.find('@');
  if (at == std::string::npos) {
    throw IoError("a path on Azure starts with abfss://CONTAINER@ACCOUNT.dfs.core.windows.net");
  }
  try {
    return std::make_unique<AzureBucket>(address.authority.substr(0, at),
                                         address.authority.substr(at + 1));
  } catch (const std::logic_error& error) {  // The library could not parse the endpoint.
    throw StoreError(Cause::kUnreachable, error.what());
  }
}

}  // namespace iskra::detail::connector
