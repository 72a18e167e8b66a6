#include "executor/blocks/report_upload.h"

#include <iskra/error.h>

#include "core/net/blocks/block_server.h"

namespace iskra::detail {

bool is_too_large_for_control(const wire::TaskEnd& report) {
  constexpr std::size_t kLargestOnControl = std::size_t{256} << 10;
  return report.ByteSizeLong() > kLargestOnControl;
}

void upload_report(Services& services, const wire::Peer& driver, wire::TaskEnd report) {
  // Protocol Buffers cannot hold 2 GiB, so the results go by themselves, and the rest after them.
  std::vector<std::string> parts;
  if (report.has_success()) {
    for (std::string& result : *report.mutable_success()->mutable_results()) {
      parts.push_back(std::exchange(result, {}));
    }
  }
  if (report.ByteSizeLong() > kMaxMessageBytes) {
    throw IoError("what the task has added to accumulators takes more than 2 GiB");
  }
  parts.push_back(report.SerializeAsString());

  std::size_t index = 0;
  std::size_t offset = 0;
  const auto fill = [&](wire::Request& request) {
    while (index < parts.size() && offset == parts[index].size()) {
      std::string().swap(parts[index++]);
      offset = 0;
    }
    if (index == parts.size()) return false;
    const bool is_rest = index + 1 == parts.size();
    const std::size_t size = std::min(parts[index].size() - offset, kUploadPartBytes);
    wire::Request::Upload& upload = *request.mutable_upload();
    upload.set_executor(services.self.id());
    upload.set_result(is_rest ? -1 : static_cast<int>(index));
    upload.set_data(parts[index].data() + offset, size);
    offset += size;
    upload.set_is_last(is_rest && offset == parts[index].size());
    return true;
  };
  services.fetcher.upload(driver, fill, give_up_after(services.network_timeout));
}

}  // namespace iskra::detail
