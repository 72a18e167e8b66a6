// What the bindings of the driver share: a node of the lineage, and the user's call that makes one.
#pragma once

#include <iskra/any_rdd.h>

#include "driver/rdd/lineage.h"
#include "driver/session.h"
#include "python/native/interruptibly.h"
#include "python/native/operators.h"

namespace iskra::detail::python {

// The name of the Python method that the user called, and the file and line of that call.
using Origin = std::pair<std::string, std::string>;

// The result points into `origin`, which must outlive it.
inline UserCall call_of(const Origin& origin) {
  return {origin.first.c_str(), {}, false, origin.second};
}

// A node of the lineage, which Python knows as `Node`. Its records are frames, of encoded objects
// or of a DataFrame's rows.
class Handle : public AnyRdd {
 public:
  explicit Handle(NodePtr node) : AnyRdd(std::move(node)) {}

  [[nodiscard]] const NodePtr& node() const { return node_; }
  using AnyRdd::clear_storage_level;
  using AnyRdd::rename;

  void persist(bool memory, bool disk) const {
    using Level = StorageLevel;
    store({"persist"},
          !disk    ? Level::kMemoryOnly
          : memory ? Level::kMemoryAndDisk
                   : Level::kDiskOnly,
          format());
  }
  void checkpoint(bool local) const { mark_checkpoint({"checkpoint"}, local, format()); }

  // Whether its records can be read again without running Python. A program may have no parent.
  [[nodiscard]] bool is_stored() const {
    const NodeDefinition& definition = *node_->definition;
    if (definition.function != operators().map)
      return definition.writes_shuffle() || detail::is_stored(node_);
    return get_storage_level() != StorageLevel::kNone || is_checkpointed();
  }

  [[nodiscard]] py::list run(const std::vector<int>& partitions) const {
    py::list results;
    for (std::string& result : interruptibly([&] { return run_partitions(node_, partitions); })) {
      results.append(bytes_of(std::exchange(result, {})));
    }
    return results;
  }

 private:
  static RecordFormat format() { return {operators().same_frames, operators().same_frames}; }
};

}  // namespace iskra::detail::python
