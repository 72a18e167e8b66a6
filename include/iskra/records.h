// Records, the range in which a function of a whole partition receives that partition. Iskra makes
// and owns it. Use it only within its task, on the thread that runs the task.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/views.h>

#include <cstddef>
#include <iterator>
#include <span>

namespace iskra {
namespace detail {

template <class F, class... T>
class PartitionsStream;
template <class T, class F>
StreamPtr apply_to_partition(const Compute& compute);

}  // namespace detail

// The records of one partition, as map_partitions and its kin pass them to your function. It is a
// single-pass range that computes records as they are read, so the partition need not fit in
// memory, and reading may throw whatever an earlier function throws.
//
// A record may be moved from, and lives until the iterator advances. A second loop goes on from the
// record at which the first stopped.
template <class T>
class Records {
 public:
  // An input iterator over the records. All iterators of one Records share its position.
  class Iterator {
   public:
    using value_type = T;                    // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    // Makes an iterator that belongs to no range, and can only be assigned to.
    Iterator() = default;

    // Makes an iterator at the current record of `records`.
    explicit Iterator(Records& records) : records_(&records) {}

    // Returns the current record, which may be moved from. It lives until the iterator advances.
    T& operator*() const { return *records_->current(); }

    // Gives access to the members of the current record.
    T* operator->() const { return records_->current(); }

    // Advances to the next record. The iterator must not be at the end.
    Iterator& operator++() {
      records_->at_ = records_->current() + 1;
      return *this;
    }

    // Advances as the prefix form does, and returns nothing, because the old record may be gone.
    void operator++(int) { ++*this; }

    // Returns whether no record is left.
    bool operator==(std::default_sentinel_t /*end*/) const { return records_->empty(); }

   private:
    Records* records_ = nullptr;
  };

  // Wraps a task's input. Iskra calls this; programs only receive a Records.
  explicit Records(detail::Input<T> input) : input_(std::move(input)) {}

  // Returns an iterator at the first record that no iterator has passed yet.
  Iterator begin() { return Iterator(*this); }

  // Returns the sentinel that an iterator equals once no record is left.
  std::default_sentinel_t end() { return {}; }

  // Returns whether no record is left. It may compute more records to find out, but consumes none.
  bool empty() { return current() == end_; }

 private:
  template <class F, class... U>
  friend class detail::PartitionsStream;
  template <class U, class F>
  friend detail::StreamPtr detail::apply_to_partition(const detail::Compute& compute);

  // Returns the current record, and fetches the next batch first if this one is used up. At the end
  // of the partition it returns `end_`.
  T* current() {
    if (at_ == end_) [[unlikely]] {
      const detail::ViewGuard::ComputingInput computing;
      const std::span<T> batch = input_.next();
      first_ = at_ = batch.data();
      end_ = at_ + batch.size();
    }
    return at_;
  }

  // Returns whether `text` lies in the current record, so that a view of it is still valid.
  [[nodiscard]] bool holds(std::string_view text) const {
    return at_ != end_ && detail::record_holds(*at_, text);
  }

  // Tells `guard` to refuse views into every record of the batch but the current one. Those records
  // still exist, but may have been overwritten since such a view was taken.
  void mark_others_gone(detail::ViewGuard& guard) const {
    for (const T* record = first_; record != end_; ++record) {
      if (record == at_) continue;
      detail::for_each_text(*record, [&](std::string_view text) { guard.mark_gone(text); });
    }
  }

  // Returns the last record that the function may have seen. The batch must not be empty.
  [[nodiscard]] const T* latest() const { return at_ == end_ ? at_ - 1 : at_; }

  // Says that the exception which is being handled comes from the records that were read so far.
  void blame_up_to_current() const {
    if (first_ != end_) input_.blame(latest(), 1, true);
  }

  // Sends `trace` on to the records that were read so far, from any of which an output may come.
  detail::Stream* trace_to_current(detail::Trace& trace) const {
    if (first_ == end_) return nullptr;
    trace.first = trace.last = 0;
    trace.is_upper_bound = true;
    return input_.trace_from(latest(), trace);
  }

  detail::Input<T> input_;

  // The current batch runs from `first_` up to `end_`, and `at_` is its current record.
  T* first_ = nullptr;
  T* at_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace iskra
