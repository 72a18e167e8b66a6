// The parts of RemoteFileSystem that are the same on every store. stage_output() and finish_save()
// are in storage/commit/remote_output.cpp, and RemoteFile is in remote_file.cpp.
#include "storage/fs/remote/remote_file_system.h"

#include <iskra/error.h>

#include "core/base/strings.h"
#include "storage/fs/address.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {

// A task's part on a store. It makes no request until there is something to write, so an empty part
// costs the task nothing. The commit creates the file of such a part.
class RemoteFileSystem::Part final : public PartFile {
 public:
  Part(const RemoteFileSystem& files, std::string staging_folder, StagedPart part,
       std::function<void(const StagedPart&)> report)
      : files_(files),
        staging_folder_(std::move(staging_folder)),
        part_(std::move(part)),
        report_(std::move(report)) {}

  void write(std::string_view bytes) override {
    if (bytes.empty()) return;
    if (!file_) file_ = files_.begin_part(staging_folder_, part_);
    file_->write(bytes);
    part_.size += std::ssize(bytes);
  }

  void close() override {
    if (file_) file_->close();
    report_(part_);
  }

 private:
  const RemoteFileSystem& files_;
  std::string staging_folder_;
  StagedPart part_;
  std::function<void(const StagedPart&)> report_;
  std::unique_ptr<PartFile> file_;
};

std::string RemoteFileSystem::resolve(const std::string& path) const { return Address(path).url(); }

std::string RemoteFileSystem::canonical(const std::string& path) const {
  Address address(path);
  if (address.scheme == "s3a") address.scheme = "s3";
  if (address.scheme == "abfss") address.scheme = "abfs";
  if (address.scheme.ends_with("hdfs")) {
    // One NameNode has a port for each of its protocols, so the port is no part of its identity.
    address.scheme = "hdfs";
    address.authority = lower_case(address.authority.substr(0, address.authority.find(':')));
  }
  return address.url();
}

std::vector<Entry> RemoteFileSystem::list(const std::string& folder) const {
  return visible_in_order(children(folder));
}

std::unique_ptr<ReadableFile> RemoteFileSystem::open(const std::string& path) const {
  std::optional<FileVersion> found = version(path);
  if (!found) throw IoError("cannot open " + path + ": there is no such file");
  return open_found(path, std::move(*found));
}

std::unique_ptr<PartFile> RemoteFileSystem::create_part(
    const std::string& staging_folder, StagedPart part,
    std::function<void(const StagedPart&)> report) const {
  return std::make_unique<Part>(*this, staging_folder, std::move(part), std::move(report));
}

std::unique_ptr<PartFile> RemoteFileSystem::begin_part(const std::string& staging_folder,
                                                       StagedPart& part) const {
  return create(child_path(staging_folder, part.staged_name));
}

void RemoteFileSystem::write_small(const std::string& path, std::string_view bytes) const {
  retry_if_connector_lost([&] {
    const std::unique_ptr<PartFile> file = create(path);
    if (!bytes.empty()) file->write(bytes);
    file->close();
  });
}

}  // namespace iskra::detail
