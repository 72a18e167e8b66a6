// The streams of map, filter, flat_map and map_partitions. They are templates so that the user's
// function is inlined into the loop over a batch. Each stream owns its own copy of that function,
// and only the task's thread may use it.
#pragma once

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/record/range_cursor.h>
#include <iskra/function.h>
#include <iskra/records.h>

#include <optional>
#include <ranges>

namespace iskra::detail {

// The operator for a stream S whose constructor takes only a Compute.
template <class S>
StreamPtr open_stream(const Compute& compute) {
  return make_new<S>(compute);
}

// A function of the engine derives from this to have its `start(compute)` called before the first
// record.
struct StartsWithPartition {};
// A filter of the engine derives from this to have its `finish()` called after the last record.
struct EndsWithPartition {};

// This task's own copy of the function that is the node's argument.
template <class F>
F load_function(const Compute& compute) {
  F f = compute.arguments<F>();
  if constexpr (std::is_base_of_v<StartsWithPartition, F>) f.start(compute);
  return f;
}

template <class T, class F>
class MapStream final : public Stream {
 public:
  using Out = Plain<CallResult<F, T>>;

  MapStream(const Compute& compute, F f, int dependency = 0)
      : input_(open_narrow<T>(compute, dependency)),
        f_(std::move(f)),
        output_(compute.task()),
        guard_(&compute.node(), ViewGuard::Mode::kOneRecord) {
    if constexpr (kBorrows<Out>) {
      guard_.set_input_type(input_type<T>());
      note_function(guard_, f_);
    }
  }
  explicit MapStream(const Compute& compute) : MapStream(compute, load_function<F>(compute)) {}

  RawBatch next() override {
    auto out = output_.fill();
    const std::span<T> batch = input_.peek();
    T* record = batch.data();
    const T* const end = record + batch.size();
    const auto make = [&]() -> decltype(auto) { return detail::call(f_, *record); };
    first_input_ = record;
    try {
      if constexpr (kBorrows<Out>) {
        guard_.release_copies();
        guard_.start_sample();
        const ViewGuard::Active active(&guard_);
        const ViewGuard::Stack stack = guard_.stack();
        for (; record != end && out.has_room(); ++record) {
          guard_.set_input(record);
          if (check_returned_views(guard_, stack, out.add(make))) [[unlikely]] {
            guard_.end_call();
            if (guard_.is_full()) out.close();
          }
        }
      } else {
        for (; record != end && out.has_room(); ++record) out.add(make);
      }
    } catch (...) {
      input_.blame(record);
      throw;
    }
    if constexpr (kBorrows<Out>) guard_.check_sample();
    input_.consume(static_cast<std::size_t>(record - batch.data()));
    return out.batch();
  }

  Stream* trace(Trace& trace) override { return input_.trace_from(first_input_, trace); }

 private:
  Input<T> input_;
  const T* first_input_ = nullptr;  // The record from which the latest batch's first was made.
  F f_;
  Output<Out> output_;
  [[no_unique_address]] GuardIf<kBorrows<Out>> guard_;
};

// The function of to_owned: it turns the views in a record into strings.
struct Own {
  template <class T>
  Owned<T> operator()(T& record) const {
    return own(std::move(record));
  }
};

// The records of a narrow dependency, with strings in the place of views.
template <class T>
Records<Owned<T>> open_owned(const Compute& compute, int dependency = 0) {
  if constexpr (kHasView<T>) {
    return Records<Owned<T>>(
        {compute.task(), make_new<MapStream<T, Own>>(compute, Own{}, dependency)});
  } else {
    return Records<T>(open_narrow<T>(compute, dependency));
  }
}

// The address of a record in a batch. It is a type of its own so that the compiler knows that
// storing one changes no other pointer.
struct RecordPlace {
  const void* address;
};

template <class T, class F>
class FilterStream final : public Stream {
 public:
  explicit FilterStream(const Compute& compute)
      : input_(open_narrow<T>(compute)), keep_(load_function<F>(compute)) {}

  RawBatch next() override {
    for (std::span<T> batch = input_.peek(); !batch.empty(); batch = input_.peek()) {
      const std::span<T> kept = !kIsSmall && has_long_runs() ? first_run(batch) : compacted(batch);
      first_kept_ = kept.data();
      if (!kept.empty()) return {kept.data(), kept.size()};
    }
    if constexpr (std::is_base_of_v<EndsWithPartition, F>) keep_.finish();
    return {};
  }

  Stream* trace(Trace& trace) override {
    if constexpr (kIsSmall) {
      // Noting where each record came from would slow the loop, so any gap may lie before it.
      trace.last += dropped_;
    } else if (dropped_ != 0) {
      trace.first = static_cast<const T*>(places_.data()[trace.first].address) - first_kept_;
      trace.last = static_cast<const T*>(places_.data()[trace.last].address) - first_kept_;
    }
    return input_.trace_from(first_kept_, trace);
  }

 private:
  static constexpr bool kIsSmall = kMovesAsBytes<T> && sizeof(T) <= 32;

  // Closing a gap moves all the records behind it. So where gaps have lately been rare, each run of
  // records between two of them is passed on as a batch of its own.
  bool has_long_runs() {
    constexpr std::size_t kLongRun = 32;
    constexpr std::size_t kRemembered = 4096;
    if (kept_ + gaps_ > kRemembered) {
      kept_ /= 2;
      gaps_ /= 2;
    }
    return kept_ > kLongRun * gaps_;
  }

  bool keeps(const T& record) {
    try {
      return static_cast<bool>(keep_(record));
    } catch (...) {
      input_.blame(&record);
      throw;
    }
  }

  std::span<T> first_run(std::span<T> batch) {
    std::size_t start = 0;
    std::size_t end = 0;
    for (; end < batch.size(); ++end) {
      if (keeps(batch[end])) continue;
      if (end != start) break;
      ++start;
    }
    input_.consume(std::min(end + 1, batch.size()));
    dropped_ = 0;
    kept_ += end - start;
    gaps_ += end < batch.size() ? 1 : 0;
    return batch.subspan(start, end - start);
  }

  std::span<T> compacted(std::span<T> batch) {
    std::size_t kept = 0;
    [[maybe_unused]] bool kept_last = false;
    [[maybe_unused]] RecordPlace* const places =
        kIsSmall ? nullptr : places_.room_for(batch.size());
    for (T& record : batch) {
      const bool keep = keeps(record);
      if constexpr (kIsSmall) {
        batch[kept] = record;  // No branch to mispredict.
      } else {
        if (keep) places[kept].address = &record;
        // A swap lets the producer reuse the memory.
        if (keep && &record != &batch[kept]) std::ranges::swap(batch[kept], record);
        gaps_ += std::exchange(kept_last, keep) && !keep ? 1 : 0;
      }
      kept += keep ? 1 : 0;
    }
    input_.consume(batch.size());
    dropped_ = static_cast<std::int64_t>(batch.size() - kept);
    kept_ += kept;
    return batch.first(kept);
  }

  Input<T> input_;
  F keep_;
  std::size_t kept_ = 0;
  std::size_t gaps_ = 0;

  // For `trace`: the start of the latest batch, how many records were dropped from among its own,
  // and unless records are small, where each lay before the gaps were closed.
  const T* first_kept_ = nullptr;
  std::int64_t dropped_ = 0;
  Buffer<RecordPlace> places_;
};

// Remembers where in an output batch the elements of each record of an input batch start.
class ElementStarts {
 public:
  void start_input(std::size_t records) { first_ = next_ = starts_.room_for(records); }
  // `continues` says whether the batch at `place` starts with more elements of the latest record.
  void start_output(const void* place, bool continues) {
    first_ = continues ? next_ - 1 : next_;
    if (continues) first_->address = place;
  }
  // Notes that the elements of the next input record, if it has any, start at `place`.
  void add(const void* place) { next_++->address = place; }

  // The position in the input batch of the record that gave this element of the output batch.
  [[nodiscard]] std::int64_t input_of(const void* element) const;

 private:
  Buffer<RecordPlace> starts_;    // One for each record of the input batch.
  RecordPlace* first_ = nullptr;  // Those from here up to `next_` are of the latest output batch.
  RecordPlace* next_ = nullptr;
};

// The stream of flat_map: the elements of the range `f(record)`. With OnValues it is that of
// flat_map_values: the elements of `f(value)`, each paired with the key.
template <class T, class F, bool OnValues = false>
class FlatMapStream final : public Stream {
  static auto& argument_of(T& record) {
    if constexpr (OnValues) {
      return record.second;
    } else {
      return record;
    }
  }

 public:
  using Argument = std::remove_reference_t<decltype(argument_of(std::declval<T&>()))>;
  using Result = CallResult<F, Argument>;
  using Range = HeldRange<Result>;

  // Whether elements may stay views. They may not if the range owns memory, as a coroutine does,
  // since the views could point into that memory and the range is destroyed before the batch is.
  static constexpr bool kKeepsViews =
      !OnValues && (std::is_trivially_destructible_v<Range> || IsStored<Range> || IsPieces<Range>);
  using Element =
      std::conditional_t<kKeepsViews, RangeElement<Result>, Owned<RangeElement<Result>>>;

 private:
  static auto record_of(const T& from, Element&& element) {
    if constexpr (OnValues) {
      return std::pair<Owned<typename T::first_type>, Element>(own(from.first), std::move(element));
    } else {
      return std::move(element);
    }
  }

 public:
  using Out = decltype(record_of(std::declval<const T&>(), std::declval<Element>()));

  explicit FlatMapStream(const Compute& compute)
      : input_(open_narrow<T>(compute)),
        f_(load_function<F>(compute)),
        cursor_(compute.node(), input_type<T>()),
        output_(compute.task()) {
    cursor_.set_function(f_);
  }

  RawBatch next() override {
    auto out = output_.fill();
    cursor_.start_batch();
    starts_.start_output(out.next_place(), cursor_.active());
    while (out.has_room()) {
      const bool needs_record = !cursor_.active();
      if (needs_record && (next_ == end_ || cursor_.is_full())) {
        // The views in the output point into the input batch and into the guard's copies, so the
        // output must be handed out before either is replaced.
        if (!out.empty()) break;
        cursor_.end_batch();
        cursor_.start_batch();
        if (next_ == end_ && !pull()) break;
      }
      try {
        if (needs_record) {
          T* const record = next_++;
          starts_.add(out.next_place());
          cursor_.start(record,
                        [&]() -> decltype(auto) { return detail::call(f_, argument_of(*record)); });
        }
        cursor_.drain(out, [&](auto&& make) -> decltype(auto) {
          if constexpr (OnValues) {
            return record_of(next_[-1], Element(make()));
          } else {
            return make();
          }
        });
      } catch (...) {
        input_.blame(next_ - 1);
        throw;
      }
    }
    cursor_.end_batch();
    return out.batch();
  }

  Stream* trace(Trace& trace) override {
    trace.first = starts_.input_of(output_.data() + trace.first);
    trace.last = starts_.input_of(output_.data() + trace.last);
    return input_.traced();
  }

 private:
  // Takes the next input batch, and returns whether there is one.
  bool pull() {
    const std::span<T> batch = input_.next();
    next_ = batch.data();
    end_ = next_ + batch.size();
    starts_.start_input(batch.size());
    return !batch.empty();
  }

  Input<T> input_;
  F f_;
  // What is left of the input batch. The cursor reads the elements of the record before `next_`.
  T* next_ = nullptr;
  T* end_ = nullptr;
  ElementStarts starts_;
  RangeCursor<Result, Element> cursor_;
  Output<Out> output_;
};

// The stream of map_partitions and zip_partitions: the elements of the range that `f(compute,
// records of each parent...)` returns.
template <class F, class... T>
class PartitionsStream final : public Stream {
 public:
  using Result = std::invoke_result_t<F&, const Compute&, Records<Owned<T>>&...>;
  using Out = Owned<RangeElement<Result>>;

  explicit PartitionsStream(const Compute& compute)
      : PartitionsStream(compute, std::index_sequence_for<T...>{}) {}

  RawBatch next() override {
    auto out = output_.fill();
    if (cursor_.active()) {
      cursor_.start_batch();
      try {
        cursor_.drain(out, [](auto&& make) -> decltype(auto) { return make(); });
      } catch (...) {
        blame();
        throw;
      }
    }
    return out.batch();
  }

  Stream* trace([[maybe_unused]] Trace& trace) override {
    if constexpr (sizeof...(T) == 1) return std::get<0>(inputs_).trace_to_current(trace);
    return nullptr;
  }

 private:
  using Inputs = std::tuple<Records<Owned<T>>...>;
  using Cursor = RangeCursor<Result, Out, ViewGuard::Mode::kWholePartition>;

  template <std::size_t... Index>
  PartitionsStream(const Compute& compute, std::index_sequence<Index...> /*parents*/)
      : inputs_{open_owned<T>(compute, Index)...},
        f_(load_function<F>(compute)),
        compute_(compute),
        cursor_(compute.node(), &inputs_hold),
        output_(compute.task()) {
    cursor_.set_function(f_);
    try {
      cursor_.start(
          &inputs_,
          [&]() -> decltype(auto) {
            return f_(std::as_const(compute_), std::get<Index>(inputs_)...);
          },
          [&]([[maybe_unused]] auto& guard) {
            (std::get<Index>(inputs_).mark_others_gone(guard), ...);
          });
    } catch (...) {
      blame();
      throw;
    }
  }

  // With several inputs, nothing tells which of them an error comes from.
  void blame() const {
    if constexpr (sizeof...(T) == 1) std::get<0>(inputs_).blame_up_to_current();
  }

  static bool inputs_hold(const void* inputs, [[maybe_unused]] std::string_view text) {
    return std::apply([&](const auto&... input) { return (input.holds(text) || ...); },
                      *static_cast<const Inputs*>(inputs));
  }

  Inputs inputs_;
  F f_;
  Compute compute_;  // A coroutine that `f_` started may hold a reference to this member.
  Cursor cursor_;
  Output<Out> output_;
};

}  // namespace iskra::detail
