// The connector's interface to an object store. A Bucket (on Azure, a container) is a flat set of
// keys, without folders; objects.cpp builds folders on top of it, and keeps each Bucket until the
// process ends. Any thread may call a Bucket. A call that fails is retried within the limits of its
// thread's Transfer, and then throws StoreError.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "storage/connector/transfer.h"
#include "storage/fs/address.h"

namespace iskra::detail::connector {

struct Object {
  std::string key;
  std::int64_t size = 0;
  bool is_marker = false;  // Its metadata say that it only stands for a folder.
  std::string tag{};       // Its ETag or generation. Only head() gives it.
};

// An object that is being written, by one thread. Nothing appears unless finish() returns, and
// destroying the upload before that abandons what was sent.
class Upload {
 public:
  virtual ~Upload() = default;
  // Sends a piece of at least 5 MiB, which is the least that S3 takes.
  virtual void add(std::string_view piece) = 0;
  // Sends the last piece, which may be small or empty, and ends the upload. For a pending upload,
  // it returns the text for StagedPart::upload.
  virtual std::string finish(std::string_view last_piece) = 0;
};

// Fills the span with the object's bytes from an offset on. One thread uses it.
using RangeReader = std::function<void(std::int64_t offset, std::span<char> into)>;

class Bucket {
 public:
  enum class Listing : std::uint8_t {
    // Every key at any depth, in order to remove it. It may add folder markers that do not exist.
    kAll,
    // The keys that go on past the next slash may come as one key, which ends with that slash.
    kChildren,
    // Only whether there is any key, so the listing may stop at the first.
    kAny
  };

  virtual ~Bucket() = default;

  // The object's size and version, or nothing if there is no such object.
  virtual std::optional<Object> head(const std::string& key) = 0;
  // The keys that start with `prefix`. On Google Cloud Storage, the prefix must be empty or end
  // with a slash.
  virtual std::vector<Object> list(const std::string& prefix, Listing listing) = 0;
  // Opens the version of the object that has this tag. The reader throws rather than give a byte of
  // another version.
  virtual RangeReader open(const std::string& key, const std::string& tag) = 0;
  // Begins to create or replace an object.
  virtual std::unique_ptr<Upload> upload(const std::string& key) = 0;
  // Removing an object that does not exist is no error.
  virtual void remove(const Object& object) = 0;
  // Removes an empty folder, on a store that may keep real folders, which stay when their last file
  // goes. Such a store refuses to remove a folder that is not empty.
  virtual void remove_empty_folder(const std::string& /*key*/) {}
};

// A store that commits a part by copying it to its final name, because a copy there takes no longer
// for a large object: Google Cloud Storage and Azure.
class CopyingBucket : public Bucket {
 public:
  virtual void copy(const std::string& from, const std::string& to) = 0;
};

// A store on which a task can leave a multipart upload pending, unseen by readers, for the driver
// to complete, as Hadoop's S3A committers do: S3. `upload` is the text that Upload::finish() gave.
class MultipartBucket : public Bucket {
 public:
  // Begins an upload that finish() leaves pending. The object will carry `mark` in its metadata, by
  // which complete() recognises an upload that has been completed before.
  virtual std::unique_ptr<Upload> create_pending(const std::string& key,
                                                 const std::string& mark) = 0;
  // Makes the object appear. It may be called again after a failure.
  virtual void complete(const std::string& key, const std::string& upload) = 0;
  // Drops a pending upload. One that is gone already is no error.
  virtual void abort(const std::string& key, const std::string& upload) = 0;
  // For each pending upload whose key starts with `prefix`: the key, and the text for abort().
  virtual std::vector<std::pair<std::string, std::string>> list_pending(
      const std::string& prefix) = 0;
};

// Each of these sets up a client, and sends no request to the store.
std::unique_ptr<Bucket> open_s3(const Address& address);
std::unique_ptr<Bucket> open_gcs(const Address& address);
std::unique_ptr<Bucket> open_azure(const Address& address);

}  // namespace iskra::detail::connector
