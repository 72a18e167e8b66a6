#include "driver/cluster/block_service.h"

#include <iskra/error.h>

#include "engine/running_task.h"

namespace iskra::detail {
namespace {

// Each connection has one, which holds the report that is on its way over it.
class DriverResponder {
 public:
  explicit DriverResponder(Driver& driver) : driver_(&driver) {}

  std::unique_ptr<Pieces> operator()(wire::Request& request) {
    if (request.has_broadcast()) {
      return pieces_of(find_broadcast(BroadcastId{request.broadcast()}).bytes);
    }
    if (!request.has_upload()) throw IoError("the driver does not serve such a request");
    const wire::Request::Upload& part = request.upload();
    parts_[part.result()] += part.data();
    if (!part.is_last()) return nullptr;
    wire::ToDriver report = assemble(std::exchange(parts_, {}));
    driver_->receive(ExecutorId{part.executor()}, report);
    return pieces_of_bytes([] { return 0; }, nullptr);
  }

 private:
  static constexpr int kRest = -1;

  static wire::ToDriver assemble(std::map<int, std::string> parts) {
    wire::ToDriver report;
    wire::TaskEnd& end = *report.mutable_task_end();
    if (!end.ParseFromString(parts[kRest])) throw IoError("the report is malformed");
    parts.erase(kRest);
    for (auto& [index, result] : parts) {
      if (index < 0 || index >= end.success().results_size()) {
        throw IoError("the report has no such result");
      }
      end.mutable_success()->set_results(index, std::move(result));
    }
    return report;
  }

  Driver* driver_;
  std::map<int, std::string> parts_;  // By the index of the result.
};

}  // namespace

Responder driver_responder(Driver& driver) { return DriverResponder(driver); }

}  // namespace iskra::detail
