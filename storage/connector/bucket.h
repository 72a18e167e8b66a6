// A bucket or a container as its store has it: a flat set of keys, without folders. Any thread may
// call it. Each call is tried again within its transfer's limits, and then throws StoreError.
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

// Nothing appears unless finish() returns. Destroying it before that takes back what was sent.
class Upload {
 public:
  virtual ~Upload() = default;
  // Each piece has at least 5 MiB, apart from the last, which may also be empty.
  virtual void add(std::string_view piece) = 0;
  // What a held upload returns is StagedPart::upload.
  virtual std::string finish(std::string_view last_piece) = 0;
};

// Fills the span with the object's bytes from an offset on. One thread uses it.
using RangeReader = std::function<void(std::int64_t offset, std::span<char> into)>;

class Bucket {
 public:
  enum class Listing : std::uint8_t {
    kAll,       // For removing them, so it may also name markers that do not exist.
    kChildren,  // The keys beyond the next slash may come as one, which ends with that slash.
    kAny        // The listing may stop at its first key.
  };

  virtual ~Bucket() = default;

  virtual std::optional<Object> head(const std::string& key) = 0;
  // The keys that start with `prefix`, which for Google's store must be empty or end with a slash.
  virtual std::vector<Object> list(const std::string& prefix, Listing listing) = 0;
  // The reader throws rather than give a byte of another version.
  virtual RangeReader open(const std::string& key, const std::string& tag) = 0;
  virtual std::unique_ptr<Upload> upload(const std::string& key) = 0;
  // Removing an object that does not exist is no error.
  virtual void remove(const Object& object) = 0;
  // For a store that may keep real folders, which stay when their last file goes. Such a store
  // refuses to remove one that is not empty.
  virtual void remove_empty_folder(const std::string& /*key*/) {}
};

// A store that commits a part by copying it, which takes no longer for a large one.
class CopyingBucket : public Bucket {
 public:
  virtual void copy(const std::string& from, const std::string& to) = 0;
};

// A store that keeps an upload out of sight until another process finishes it.
class MultipartBucket : public Bucket {
 public:
  // The object will carry `mark`, by which place() knows that it has been placed before.
  virtual std::unique_ptr<Upload> create_pending(const std::string& key,
                                                 const std::string& mark) = 0;
  virtual void complete(const std::string& key, const std::string& upload) = 0;
  virtual void abort(const std::string& key, const std::string& upload) = 0;
  // The key of each unfinished upload that starts with `prefix`, and what abort() needs.
  virtual std::vector<std::pair<std::string, std::string>> list_pending(
      const std::string& prefix) = 0;
};

// These make no request.
std::unique_ptr<Bucket> open_s3(const Address& address);
std::unique_ptr<Bucket> open_gcs(const Address& address);
std::unique_ptr<Bucket> open_azure(const Address& address);

}  // namespace iskra::detail::connector
