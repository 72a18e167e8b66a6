#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/conf.h>
#include <iskra/custom_rdd.h>
#include <iskra/detail/plan/sources.h>
#include <iskra/rdd.h>

namespace iskra {

// A program's arguments, without its own name.
class Arguments : public std::vector<std::string> {
 public:
  using std::vector<std::string>::vector;

  // Throws UsageError, which says that an argument is missing.
  [[nodiscard]] const std::string& at(std::size_t index) const;
};

// An application: its executors, and the source of its RDDs. Any thread of the driver may use it.
// docs/api.md describes each function.
class Context {
 public:
  // `conf` overrides what `iskra submit` or the operator set. Throws ConfigError.
  explicit Context(const Conf& conf = {}, Arguments args = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Cancels every job, ends the executors and removes scratch files. Later actions throw.
  void stop();

  [[nodiscard]] const Arguments& args() const { return args_; }
  [[nodiscard]] const Conf& get_conf() const;
  [[nodiscard]] std::string master() const;
  [[nodiscard]] std::string app_name() const;
  [[nodiscard]] std::string application_id() const;  // Also the name of its event log.
  [[nodiscard]] std::optional<std::string> ui_web_url() const;
  [[nodiscard]] int default_parallelism() const;
  [[nodiscard]] int default_min_partitions() const;

  // ---- Sources

  template <std::ranges::forward_range Range>
  auto parallelize(Range&& elements, std::optional<int> slices = {},
                   CallSite site = CallSite::current()) const {
    using T = detail::KeptZero<detail::Plain<std::ranges::range_value_t<Range>>>;
    using Element =
        std::conditional_t<detail::IsText<T>, std::string_view, std::ranges::range_value_t<Range>>;
    const detail::UserCall call{"parallelize", site};
    const int count = slices.value_or(default_parallelism());
    detail::check_partitions(call, count);
    const auto size = static_cast<std::uint64_t>(std::ranges::distance(elements));
    std::vector<std::string> splits;
    Writer slice;
    auto element = std::ranges::begin(elements);
    for (std::uint64_t taken = 0; std::ssize(splits) < count; slice.clear()) {
      const auto end = detail::slice_start(size, static_cast<int>(splits.size()) + 1, count);
      for (; taken < end; ++taken, ++element) slice.write<Element>(*element);
      splits.emplace_back(slice.bytes());
    }
    return detail::Access::rdd<T>(detail::source_node(
        *session_, call, detail::Registered<&detail::read_slice<T>>::kId, {}, std::move(splits)));
  }
  template <class T>
  auto parallelize(std::initializer_list<T> elements, std::optional<int> slices = {},
                   CallSite site = CallSite::current()) const {
    return parallelize(std::span(elements), slices, site);
  }

  template <class T>
  Rdd<T> empty_rdd(CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::source_node(*session_, {"empty_rdd", site}, detail::FunctionId::kNone, {}, {}));
  }

  // These are templates only so that a program which does not call them does not compile them.

  template <class T = std::int64_t>
  Rdd<T> range(std::int64_t start, std::int64_t end, std::int64_t step = 1,
               std::optional<int> slices = {}, CallSite site = CallSite::current()) const {
    const detail::UserCall call{"range", site};
    using Limits = std::numeric_limits<
        std::conditional_t<std::is_integral_v<T> && sizeof(T) < 8, T, std::int64_t>>;
    return from_splits<T>(
        call, detail::CountUp<T>{static_cast<std::uint64_t>(step)},
        detail::range_splits(call, start, end, step, slices.value_or(default_parallelism()),
                             {std::is_unsigned_v<T> ? 0 : Limits::min(), Limits::max()}));
  }

  template <std::same_as<std::string> T = std::string>
  Rdd<T> text_file(const std::string& path, std::optional<int> min_partitions = {},
                   CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::text_node(*session_, {"text_file", site}, path, min_partitions));
  }

  template <std::same_as<std::string> T = std::string>
  Rdd<std::pair<T, T>> whole_text_files(const std::string& path,
                                        std::optional<int> min_partitions = {},
                                        CallSite site = CallSite::current()) const {
    return whole_files<T>({"whole_text_files", site}, path, min_partitions, false);
  }

  template <std::same_as<std::string> T = std::string>
  Rdd<std::pair<T, T>> binary_files(const std::string& path, std::optional<int> min_partitions = {},
                                    CallSite site = CallSite::current()) const {
    return whole_files<T>({"binary_files", site}, path, min_partitions, true);
  }

  template <std::same_as<std::string> T = std::string>
  Rdd<T> binary_records(const std::string& path, std::int64_t record_length,
                        CallSite site = CallSite::current()) const {
    const detail::UserCall call{"binary_records", site};
    const auto read = [record_length](const detail::Compute& compute) {
      return detail::read_fixed_records(record_length, compute);
    };
    const detail::ListingPtr input = detail::input_files(path);
    return detail::Access::rdd<T>(detail::file_node(
        *session_, call,
        detail::stream_id<detail::PartitionsStream<std::remove_const_t<decltype(read)>>>(),
        detail::shipped(read), input,
        detail::record_splits(*session_, call, detail::files_of(input), record_length)));
  }

  template <class T>
  Rdd<T> csv_file(const std::string& path, const CsvOptions& options = {},
                  std::optional<int> min_partitions = {},
                  CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::csv_node(source<T, &detail::read_csv>({"csv_file", site}, path, min_partitions),
                         detail::row_of<T>(), options));
  }

  template <class T>
  Rdd<T> json_file(const std::string& path, const JsonOptions& options = {},
                   std::optional<int> min_partitions = {},
                   CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::json_node(source<T, &detail::read_json>({"json_file", site}, path, min_partitions),
                          detail::row_of<T>(), options));
  }

  template <class T>
  Rdd<T> parquet_file(const std::string& path, const ParquetOptions& options = {},
                      CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::parquet_node(source<T, &detail::read_parquet>({"parquet_file", site}, path, {}),
                             detail::row_of<T>(), options));
  }

  template <class K, class V>
  Rdd<std::pair<K, V>> sequence_file(const std::string& path,
                                     std::optional<int> min_partitions = {},
                                     CallSite site = CallSite::current()) const {
    using T = std::pair<K, V>;
    return detail::Access::rdd<T>(detail::sequence_file_node(
        source<T, &detail::read_sequence_file>({"sequence_file", site}, path, min_partitions),
        detail::row_of<T>()));
  }

  template <class T>
  Rdd<T> object_file(const std::string& path, std::optional<int> min_partitions = {},
                     CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(detail::object_file_node(
        source<T, &detail::read_object_file>({"object_file", site}, path, min_partitions),
        detail::type_text<T>()));
  }

  // See iskra/input_format.h.
  template <class Format>
  auto input_file(const std::string& path, const Format& format,
                  std::optional<int> min_partitions = {},
                  CallSite site = CallSite::current()) const {
    const detail::UserCall call{"input_file", site};
    const int least = detail::checked_min_partitions(*session_, call, min_partitions);
    const detail::ListingPtr input = detail::input_files(path);
    const std::vector<FileInfo>& files = detail::files_of(input);
    std::vector<FileSplit> splits;
    if constexpr (requires { format.splits(std::vector<FileInfo>(), least); }) {
      splits = format.splits(std::vector(files), least);
    } else {
      splits = detail::input_splits(*session_, files, least);
    }
    // The split is bound to the function, so that it lives as long as the range is read.
    const auto read_split = [](const Format& self, FileSplit& split,
                               const detail::Compute& compute) {
      split = detail::checked_split(compute);
      return self.read(std::as_const(split));
    };
    auto read = iskra::bind(read_split, format, FileSplit{});
    using Stream = detail::PartitionsStream<decltype(read)>;
    return detail::Access::rdd<typename Stream::Out>(detail::file_node(
        *session_, call, detail::stream_id<Stream>(), detail::shipped(read), input, splits));
  }

  // See iskra/custom_rdd.h. Several dependencies go in a std::tuple.
  template <class Definition, class Dependencies = std::tuple<>>
  auto custom_rdd(const Definition& definition, const Dependencies& dependencies = {},
                  CallSite site = CallSite::current()) const {
    const auto build = [&](const auto&... each) {
      return detail::defined_rdd(*session_, {"custom_rdd", site}, definition,
                                 detail::as_dependency(each)...);
    };
    if constexpr (detail::IsTuple<Dependencies>) {
      return std::apply(build, dependencies);
    } else {
      return build(dependencies);
    }
  }

  template <class T>
  Rdd<T> union_all(const std::vector<Rdd<T>>& rdds, CallSite site = CallSite::current()) const {
    std::vector<detail::NodePtr> nodes;
    nodes.reserve(rdds.size());
    for (const Rdd<T>& rdd : rdds) nodes.push_back(detail::Access::node(rdd));
    if (nodes.empty()) return empty_rdd<T>(site);
    return detail::Access::rdd<T>(detail::union_node(nodes, {"union_all", site}));
  }

  // ---- Shared variables

  template <class T>
  auto broadcast(const T& value) const {
    using Kept = detail::KeptZero<std::decay_t<const T>>;
    if constexpr (detail::IsText<Kept>) {
      return Broadcast<Kept>(add_broadcast(detail::encoded(std::string_view(value))));
    } else {
      return Broadcast<Kept>(add_broadcast(detail::encoded(value)));
    }
  }

  template <class T, class Add = std::plus<>>
  Accumulator<T, Add> accumulator(const T& initial, Add /*add*/ = {}) const {
    static_assert(std::is_empty_v<Add>,
                  "Iskra: an accumulator's function cannot capture anything.");
    static_assert(!detail::kHasView<T>, "Iskra: an accumulator cannot hold a std::string_view.");
    return Accumulator<T, Add>(
        add_accumulator(detail::TypedCell<T, Add>::make(), detail::encoded(initial)));
  }
  [[nodiscard]] LongAccumulator long_accumulator() const;
  [[nodiscard]] DoubleAccumulator double_accumulator() const;
  template <class T>
  [[nodiscard]] CollectionAccumulator<T> collection_accumulator() const {
    return CollectionAccumulator<T>(accumulator(std::vector<T>(), detail::Append{}));
  }

  // ---- Jobs

  // Calls `f(records)` on each of these partitions, or on all, and returns the results in order.
  template <class T, class F>
  auto run_job(const Rdd<T>& rdd, F f, const std::optional<std::vector<int>>& partitions = {},
               CallSite site = CallSite::current()) const {
    using R = Owned<detail::Plain<std::invoke_result_t<F&, Records<Owned<T>>&>>>;
    const detail::NodePtr& node = detail::Access::node(rdd);
    std::vector<R> results;
    for (const std::string& bytes : detail::run_action(
             node, {"run_job", site}, detail::Registered<&detail::apply_to_partition<T, F>>::kId,
             detail::shipped(f), partitions ? *partitions : detail::all_partitions(node))) {
      results.push_back(detail::decoded<R>(bytes));
    }
    return results;
  }
  template <class T, class F>
  auto run_job(const Rdd<T>& rdd, F f, std::initializer_list<int> partitions,
               CallSite site = CallSite::current()) const {
    return run_job(rdd, f, std::optional(std::vector(partitions)), site);
  }

  // Runs the map stage of a shuffle dependency, and gives the bytes of each partition after it.
  Future<std::vector<std::int64_t>> submit_map_stage(const Dependency& shuffle) const;

  // Puts the later jobs of this thread, and of the asynchronous actions that it starts, in a group.
  void set_job_group(const std::string& group) const;
  void clear_job_group() const;
  [[nodiscard]] std::vector<int> active_job_ids() const;
  void cancel_job(int id) const;
  void cancel_job_group(const std::string& group) const;
  void cancel_all_jobs() const;

  // A folder that every executor can reach.
  void set_checkpoint_dir(const std::string& folder) const;
  [[nodiscard]] std::optional<std::string> get_checkpoint_dir() const;

 private:
  friend struct detail::Access;

  template <class T, detail::Operator Read>
  [[nodiscard]] detail::Source source(const detail::UserCall& call, const std::string& path,
                                      std::optional<int> min_partitions) const {
    return {*session_, call, detail::Registered<&detail::read_records<T, Read>>::kId, path,
            min_partitions};
  }

  template <class T, class Read>
  Rdd<T> from_splits(const detail::UserCall& call, const Read& read,
                     std::vector<std::string> splits) const {
    return detail::Access::rdd<T>(
        detail::source_node(*session_, call, detail::stream_id<detail::PartitionsStream<Read>>(),
                            detail::shipped(read), std::move(splits)));
  }

  template <class T>
  Rdd<std::pair<T, T>> whole_files(const detail::UserCall& call, const std::string& path,
                                   std::optional<int> min_partitions, bool binary) const {
    const int least = detail::checked_min_partitions(*session_, call, min_partitions);
    const auto read = [binary](const detail::Compute& compute) {
      return detail::read_whole_files(binary, compute);
    };
    return detail::Access::rdd<std::pair<T, T>>(detail::whole_files_node(
        *session_, call,
        detail::stream_id<detail::PartitionsStream<std::remove_const_t<decltype(read)>>>(),
        detail::shipped(read), path, least, binary));
  }

  [[nodiscard]] detail::BroadcastId add_broadcast(std::string bytes) const;
  [[nodiscard]] detail::AccumulatorId add_accumulator(std::unique_ptr<detail::AccumulatorCell> cell,
                                                      std::string initial) const;

  Arguments args_;
  std::shared_ptr<detail::Session> session_;
};

}  // namespace iskra
