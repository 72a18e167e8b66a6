// Indexes a bundle's pieces by their hashes, and serves them to executors' launchers.
#include "launcher/source.h"

#include <iskra/error.h>

#include "core/base/quote.h"
#include "kube/credentials.h"

namespace iskra::detail {
namespace {

constexpr std::size_t kHashDigits = 64;

class PieceSender final : public ChannelHandler {
 public:
  PieceSender(std::shared_ptr<const BundleSource> source, std::shared_ptr<Channel> channel)
      : source_(std::move(source)), channel_(std::move(channel)) {}

  void on_message(std::string_view hash) override {
    channel_->send(source_->piece(std::string(hash)));
  }

 private:
  std::shared_ptr<const BundleSource> source_;
  std::shared_ptr<Channel> channel_;
};

}  // namespace

BundleSource::BundleSource(std::string manifest, const std::string& folder)
    : manifest_(std::move(manifest)), id_(sha256(manifest_)) {
  for (const BundleFile& file : Manifest::parse(manifest_).files) {
    for (std::size_t i = 0; i < file.pieces.size(); ++i) {
      places_[file.pieces[i]] = {files_.size(), i};
    }
    files_.push_back(File::open(folder.empty() ? file.path : folder + "/" + file.name));
  }
}

BundleSource BundleSource::left_in(const std::string& bundle) {
  return BundleSource(kube::read_mounted_file(bundle + kManifestName), bundle + kFilesName);
}

std::string BundleSource::piece(const std::string& hash) const {
  if (hash == id_) return manifest_;
  const auto place = places_.find(hash);
  if (place == places_.end()) throw IoError("the program has no piece " + quote(hash));
  const File& file = files_[place->second.file];
  std::string bytes = read_piece(file, place->second.index);
  if (sha256(bytes) != hash) throw IoError(file.path() + " has changed since it was submitted");
  return bytes;
}

std::unique_ptr<Server> serve_bundle(std::shared_ptr<const BundleSource> source,
                                     const std::string& host, const std::string& secret) {
  return std::make_unique<Server>(
      host, secret, kHashDigits, [source = std::move(source)](std::shared_ptr<Channel> channel) {
        return std::make_unique<PieceSender>(source, std::move(channel));
      });
}

}  // namespace iskra::detail
