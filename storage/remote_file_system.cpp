#include "storage/remote_file_system.h"

#include <iskra/error.h>
#include <iskra/task_context.h>

#include "core/quote.h"
#include "storage/address.h"
#include "storage/connector.h"

namespace iskra::detail {
std::string RemoteFileSystem::resolve(const std::string& path) const { return Address(path).url(); }

std::string RemoteFileSystem::canonical(const std::string& path) const {
  Address address(path);
  if (address.scheme == "s3a") address.scheme = "s3";
  if (address.scheme == "abfss") address.scheme = "abfs";
  if (address.scheme.ends_with("hdfs")) {
    // One NameNode has a port for each of its protocols.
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

void RemoteFileSystem::write_small(const std::string& path, std::string_view bytes) const {
  surviving_connector([&] {
    const std::unique_ptr<PartFile> file = create(path);
    if (!bytes.empty()) file->write(bytes);
    file->close();
  });
}

void throw_if_interrupted() {
  if (TaskContext::is_active() && TaskContext::get().is_interrupted()) {
    throw JobCancelled("the task was cancelled");
  }
}

}  // namespace iskra::detail
