// The engine's requests for files and folders, as calls on a bucket's keys.
//
// A folder is the keys that start with its name and a slash. Tools may also leave a marker for it,
// which is no file: an empty object named NAME/, NAME_$folder$ or, on Azure, just NAME.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <mutex>

#include "storage/connector/bucket.h"
#include "storage/connector/requests.h"
#include "storage/fs/remote/authorities.h"

namespace iskra::detail::connector {
namespace {

constexpr std::string_view kHadoopMarker = "_$folder$";

// The client for a bucket, which is made on first use and then shared by all requests.
Bucket& bucket_at(const Address& address) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<Bucket>> buckets;
  const std::lock_guard lock(mutex);
  std::unique_ptr<Bucket>& known = buckets[address.root()];
  if (!known) {
    known = address.scheme == "gs"             ? open_gcs(address)
            : address.scheme.starts_with("s3") ? open_s3(address)
                                               : open_azure(address);
  }
  return *known;
}

// The object or the folder that a request names. Constructing it reads a URL from the arguments,
// and gives this thread's Transfer the certificate authorities for that store.
struct Place {
  explicit Place(Reader& arguments)
      : address(arguments.read<std::string>()),
        key(address.path.substr(address.path.empty() ? 0 : 1)),
        bucket(bucket_at(address)) {
    Transfer::current().authorities = authorities_file(address.scheme);
  }

  [[nodiscard]] std::string prefix() const { return key.empty() ? "" : key + "/"; }
  [[nodiscard]] std::optional<Object> head() const {
    return key.empty() ? std::nullopt : bucket.head(key);
  }
  [[nodiscard]] MultipartBucket& multipart() const {
    return dynamic_cast<MultipartBucket&>(bucket);
  }

  Address address;
  std::string key;
  Bucket& bucket;
};

// Feeds the engine's kData messages to an upload, and returns what Upload::finish() does. The
// pieces grow after the first 5,000, so that 550 GB fit into the 10,000 that S3 allows.
std::string fill(Upload& upload, ConnectorSocket& engine) {
  constexpr std::size_t kPieceBytes = std::size_t{10} << 20;
  constexpr int kSmallPieces = 5000;
  Transfer::current().listener = nullptr;
  std::string piece;
  int pieces = 0;
  for (ConnectorSocket::Message message;
       (message = engine.receive()).kind == ConnectorMessage::kData;) {
    for (std::string_view rest = message.bytes; !rest.empty();) {
      const std::size_t full = pieces < kSmallPieces ? kPieceBytes : 10 * kPieceBytes;
      if (piece.size() == full) {
        upload.add(piece);
        piece.clear();
        ++pieces;
        continue;
      }
      if (!piece.empty()) piece.reserve(full);
      const std::string_view taken = rest.substr(0, full - piece.size());
      piece += taken;
      rest.remove_prefix(taken.size());
    }
  }
  return upload.finish(piece);
}

// Removes the files in parallel, and then the folder markers, deepest first. Where folders are
// real, as with Azure's hierarchical namespace, only an empty one can be removed.
void remove_objects(Bucket& bucket, std::vector<Object> objects) {
  constexpr std::size_t kAtOnce = 16;
  const auto markers = std::ranges::partition(objects, [](const Object& object) {
    return !object.is_marker && !object.key.ends_with('/');
  });
  const auto files = static_cast<std::size_t>(markers.begin() - objects.begin());
  Transfer& transfer = Transfer::current();
  for (std::size_t first = 0; first < files; first += kAtOnce) {
    std::vector<std::future<void>> removals;
    for (std::size_t index = first; index < std::min(first + kAtOnce, files); ++index) {
      removals.push_back(std::async(std::launch::async, [&, index, same = transfer] {
        Transfer::current() = same;
        Transfer::current().listener = nullptr;
        bucket.remove(objects[index]);
      }));
    }
    for (std::future<void>& removal : removals) removal.get();
    transfer.note_progress();
  }
  std::ranges::sort(markers, std::greater{}, &Object::key);
  for (const Object& marker : markers) {
    bucket.remove(marker);
    transfer.note_progress();
  }
}

// Like Place::head(), but tolerates credentials whose rights cover FOLDER/* and not the key FOLDER
// itself, as is common. A refusal counts only if a listing shows that there is such an object.
std::optional<Object> head_unless_only_below(const Place& place) {
  const auto is_listed = [&] {
    try {
      const std::vector<Object> first = place.bucket.list(place.key, Bucket::Listing::kAny);
      return !first.empty() && first.front().key == place.key;
    } catch (const StoreError& error) {
      if (error.cause() != StoreError::Cause::kRefused) throw;
      return false;
    }
  };
  try {
    return place.head();
  } catch (const StoreError& error) {
    if (error.cause() != StoreError::Cause::kRefused || place.address.scheme == "gs" || is_listed())
      throw;
    return std::nullopt;
  }
}

}  // namespace

std::string find(Reader arguments) {
  const Place place(arguments);
  const std::optional<Object> object = head_unless_only_below(place);
  // Only a listing tells a missing bucket from a missing object, so it comes first in this
  // condition.
  const bool is_folder = (!object || object->size == 0) &&
                         (!place.bucket.list(place.prefix(), Bucket::Listing::kAny).empty() ||
                          place.key.empty() || (object && object->is_marker));
  if (!is_folder && !object) return encoded(std::optional<Entry>());
  return encoded(
      std::optional(Entry{place.address.url(), is_folder ? 0 : object->size, is_folder}));
}

std::string version(Reader arguments) {
  const std::optional<Object> object = Place(arguments).head();
  if (!object || object->is_marker) return encoded(std::optional<FileVersion>());
  return encoded(std::optional(FileVersion{object->size, object->tag}));
}

std::string list(Reader arguments) {
  const Place place(arguments);
  const std::string prefix = place.prefix();
  // The size of each child, by its name and whether it is a folder. A file and a folder can share a
  // name.
  std::map<std::pair<std::string, bool>, std::int64_t> children;
  for (const Object& object : place.bucket.list(prefix, Bucket::Listing::kChildren)) {
    const std::string rest = object.key.substr(prefix.size());
    const std::string name = rest.substr(0, rest.find('/'));
    if (rest.empty() || (object.size == 0 && rest.ends_with(kHadoopMarker))) continue;
    if (name.empty() || name == "." || name == "..") {
      throw IoError(fmt::format("no path leads to the keys that start with '{}{}/'; rename them",
                                prefix, name));
    }
    const bool is_folder = name != rest || object.is_marker;
    children[{name, is_folder}] = is_folder ? 0 : object.size;
  }
  std::vector<Entry> entries;
  for (const auto& [child, size] : children) {
    const auto& [name, is_folder] = child;
    if (!is_folder && size == 0 && children.contains({name, true})) continue;
    entries.push_back({place.address.url() + "/" + name, size, is_folder});
  }
  return encoded(entries);
}

void read(Reader arguments, ConnectorSocket& engine) {
  const Place place(arguments);
  // The engine may be computing while a range is read ahead, and would not read kAlive then.
  Transfer::current().listener = nullptr;
  const RangeReader reader = place.bucket.open(place.key, arguments.read<FileVersion>().tag);
  for (Buffer<char> bytes;;) {
    const auto [offset, length] = decoded<ByteRange>(engine.receive().bytes);
    const auto size = static_cast<std::size_t>(length);
    reader(offset, {bytes.room_for(size), size});
    engine.send(ConnectorMessage::kData, {bytes.data(), size});
  }
}

void create(Reader arguments, ConnectorSocket& engine) {
  const Place place(arguments);
  fill(*place.bucket.upload(place.key), engine);
}

void copy(Reader arguments) {
  const Place from(arguments);
  Transfer::current().limits = RequestLimits::for_copy();
  dynamic_cast<CopyingBucket&>(from.bucket).copy(from.key, Place(arguments).key);
}

void remove(Reader arguments) {
  const Place place(arguments);
  if (!arguments.read<bool>()) return place.bucket.remove({place.key});
  std::vector<Object> objects = place.bucket.list(place.prefix(), Bucket::Listing::kAll);
  for (const std::string& key : {place.key, place.key + std::string(kHadoopMarker)}) {
    if (std::optional<Object> marker = place.bucket.head(key); marker && marker->size == 0) {
      objects.push_back(std::move(*marker));
    }
  }
  remove_objects(place.bucket, std::move(objects));
}

void remove_if_empty(Reader arguments) {
  const Place place(arguments);
  try {
    place.bucket.remove_empty_folder(place.key);
  } catch (const StoreError&) {
    if (place.bucket.list(place.prefix(), Bucket::Listing::kAny).empty()) throw;
  }
}

std::string create_pending_upload(Reader arguments, ConnectorSocket& engine) {
  const Place place(arguments);
  return fill(*place.multipart().create_pending(place.key, arguments.read<std::string>()), engine);
}

void complete_upload(Reader arguments) {
  const Place place(arguments);
  Transfer::current().limits = RequestLimits::for_copy();
  place.multipart().complete(place.key, arguments.read<std::string>());
}

void abort_upload(Reader arguments) {
  const Place place(arguments);
  place.multipart().abort(place.key, arguments.read<std::string>());
}

std::string pending_uploads(Reader arguments) {
  const Place place(arguments);
  std::vector<StagedPart> parts;
  for (auto& [key, upload] : place.multipart().list_pending(place.prefix())) {
    std::string name = key.substr(place.prefix().size());
    std::string_view rest = name;
    while (rest.find('=') < rest.find('/') && rest.find('/') != std::string::npos) {
      rest.remove_prefix(rest.find('/') + 1);
    }
    if (!rest.starts_with("part-") || rest.find('/') != std::string::npos) continue;
    parts.push_back({.final_name = std::move(name), .upload = std::move(upload)});
  }
  return encoded(parts);
}

}  // namespace iskra::detail::connector
