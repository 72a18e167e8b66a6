// The partitions that a stage or a cached RDD has had and lost, and how many of them are back. It
// is a part of the Application, and one thread at a time may use it.
#pragma once

#include <set>

#include "ui/model/records.h"

namespace iskra::detail::ui {

class Losses {
 public:
  void lose(int partition, Micros time);
  // Notes that `count` partitions exist, from `first` on, whether they had been lost or not.
  void regain(int first, int count);

  // Whether the partition has been lost, and is not back yet.
  [[nodiscard]] bool lacks(int partition) const { return lacking_.contains(partition); }
  // In these two, a partition counts as often as it has been lost.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t regained() const { return count_ - std::ssize(lacking_); }
  [[nodiscard]] Micros latest() const { return latest_; }
  // The partitions that have ever been lost, as in "0-3, 8". A long list ends in an ellipsis.
  [[nodiscard]] std::string text() const;

 private:
  std::set<int> ever_;
  std::set<int> lacking_;
  std::int64_t count_ = 0;
  Micros latest_ = 0;
};

}  // namespace iskra::detail::ui
