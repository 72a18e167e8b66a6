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

}  // namespace detail

// The records of one partition, as a single-pass range. A record may be moved from, and lives
// until the iterator moves on. A second loop goes on from the record at which the first stopped.
template <class T>
class Records {
 public:
  class Iterator {
   public:
    using value_type = T;                    // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    Iterator() = default;
    explicit Iterator(Records& records) : records_(&records) {}

    T& operator*() const { return *records_->current(); }
    T* operator->() const { return records_->current(); }
    Iterator& operator++() {
      records_->at_ = records_->current() + 1;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return records_->empty(); }

   private:
    Records* records_ = nullptr;
  };

  explicit Records(detail::Input<T> input) : input_(std::move(input)) {}

  Iterator begin() { return Iterator(*this); }
  std::default_sentinel_t end() { return {}; }

  // Whether no record is left.
  bool empty() { return current() == end_; }

 private:
  template <class F, class... U>
  friend class detail::PartitionsStream;

  T* current() {
    if (at_ == end_) [[unlikely]] {
      const detail::ViewGuard::ComputingInput computing;
      const std::span<T> batch = input_.next();
      first_ = at_ = batch.data();
      end_ = at_ + batch.size();
    }
    return at_;
  }

  // Whether the text lies in the record that the iterator is at.
  [[nodiscard]] bool holds(std::string_view text) const {
    return at_ != end_ && detail::record_holds(*at_, text);
  }

  // The other records of the batch still exist, but may have been overwritten since a view was
  // taken.
  void mark_others_gone(detail::ViewGuard& guard) const {
    for (const T* record = first_; record != end_; ++record) {
      if (record == at_) continue;
      detail::for_each_text(*record, [&](std::string_view text) { guard.mark_gone(text); });
    }
  }

  detail::Input<T> input_;
  T* first_ = nullptr;
  T* at_ = nullptr;
  T* end_ = nullptr;
};

}  // namespace iskra
