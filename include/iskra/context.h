// The Context: an application's connection to its executors, from which it makes RDDs, broadcasts
// and accumulators, and controls its jobs. iskra::run makes and owns one for most programs. Any
// thread of the driver may use it, and a task may not.
#pragma once

#include <iskra/accumulator.h>
#include <iskra/broadcast.h>
#include <iskra/conf.h>
#include <iskra/custom_rdd.h>
#include <iskra/detail/plan/sources.h>
#include <iskra/rdd.h>

namespace iskra {

// A program's command-line arguments, without the program's own name.
class Arguments : public std::vector<std::string> {
 public:
  using std::vector<std::string>::vector;

  // Returns the argument at `index`, counted from 0. If there are too few, throws a UsageError that
  // says how many the program needs.
  [[nodiscard]] const std::string& at(std::size_t index) const;
};

// A running application: it owns the executors, makes the first RDDs from collections and files,
// and runs the jobs of their actions. iskra::run passes one to your code. Any thread of the driver
// may use it, and a task may not.
class Context {
 public:
  // Starts the application and its executors. `conf` overrides what `iskra submit` or the operator
  // set, and the master is local[*] if none of them names one. `args` is what args() will return.
  //
  // Prefer iskra::run. A program that makes its own Context must call serve_if_executor first to
  // run on anything but threads. Throws ConfigError if a setting is not valid, and UsageError in a
  // task.
  explicit Context(const Conf& conf = {}, Arguments args = {});

  // A Context cannot be copied or moved. Pass it by reference.
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // Stops the application, as stop() does.
  ~Context();

  // Cancels every job, ends the executors, and removes scratch files and unfinished saves. Actions
  // that are running or come later throw JobCancelled. Calling it again is harmless.
  void stop();

  // Returns the program's arguments, without its name, as iskra::run or the constructor got them.
  [[nodiscard]] const Arguments& args() const { return args_; }

  // Returns the settings that the program, `iskra submit` or the operator gave. `iskra.master` and
  // `iskra.app.name` are always among them; other defaults are not filled in.
  [[nodiscard]] const Conf& get_conf() const;

  // Returns the setting `iskra.master`, which says where executors run, such as "local[*]".
  [[nodiscard]] std::string master() const;

  // Returns the setting `iskra.app.name`, which defaults to the name of the program.
  [[nodiscard]] std::string app_name() const;

  // Returns the id of this run of the application, which is also the name of its event log.
  [[nodiscard]] std::string application_id() const;

  // Returns the address of the application's web UI, or std::nullopt if it serves none.
  [[nodiscard]] std::optional<std::string> ui_web_url() const;

  // Returns the number of partitions that parallelize and range make by default. That is
  // `iskra.default.parallelism` if it is set, and otherwise the number of task slots, but at least
  // 2 unless tasks run on the driver's threads.
  [[nodiscard]] int default_parallelism() const;

  // Returns the default of `min_partitions` for reading files: the smaller of default_parallelism()
  // and 2.
  [[nodiscard]] int default_min_partitions() const;

  // ---- Sources

  // Copies `elements`, and returns them as an Rdd<T>, where T is their type with a std::string in
  // place of a view or a C string. T must be serializable.
  //
  // The elements keep their order, and are cut into `slices` partitions of about equal size, by
  // default default_parallelism(). Throws UsageError if `slices` is not positive.
  template <std::ranges::forward_range Range>
  auto parallelize(Range&& elements, std::optional<int> slices = {},
                   CallSite site = CallSite::current()) const {
    using T = detail::KeptZero<detail::Plain<std::ranges::range_value_t<Range>>>;
    using Element =
        std::conditional_t<detail::IsText<T>, std::string_view, std::ranges::range_value_t<Range>>;
    detail::check_serializable<T>();  // Here, so that Clang's error names the caller's line.
    const detail::UserCall call{"parallelize", site};
    const int count = slices.value_or(default_parallelism());
    detail::check_partitions(call, count);
    const auto size = static_cast<std::uint64_t>(std::ranges::distance(elements));
    detail::Splits splits;
    Writer slice;
    auto element = std::ranges::begin(elements);
    for (std::uint64_t taken = 0; std::ssize(splits.encoded) < count; slice.clear()) {
      const auto end =
          detail::slice_start(size, static_cast<int>(splits.encoded.size()) + 1, count);
      for (; taken < end; ++taken, ++element) slice.write<Element>(*element);
      splits.add(std::string(slice.bytes()), slice.size());
    }
    return detail::Access::rdd<T>(detail::source_node(
        *session_, call, detail::Registered<&detail::read_slice<T>>::kId, {}, std::move(splits)));
  }

  // Works like parallelize for a range, but takes the elements in braces: `ctx.parallelize({1, 2,
  // 3})` returns an Rdd<int>, and string literals give an Rdd<std::string>.
  template <class T>
  auto parallelize(std::initializer_list<T> elements, std::optional<int> slices = {},
                   CallSite site = CallSite::current()) const {
    return parallelize(std::span(elements), slices, site);
  }

  // Returns an RDD that has no partitions, and so no records.
  template <class T>
  Rdd<T> empty_rdd(CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::source_node(*session_, {"empty_rdd", site}, detail::FunctionId::kNone, {}, {}));
  }

  // The sources whose T can only be std::string are templates so that a program which does not
  // call them does not compile them.

  // Returns the numbers from `start` up to, but not including, `end`, in steps of `step`. A
  // negative step counts down. Tasks generate the numbers, in `slices` partitions, by default
  // default_parallelism().
  //
  // Throws UsageError if `step` is 0, if `slices` is not positive, or if a number does not fit in
  // an integer T.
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

  // Returns an Rdd<std::string> of the lines of text files, without their line ends. A file that
  // ends in .gz, .bz2, .zst, .zstd or .deflate is decompressed, and is one partition.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws IoError if the input is missing or
  // cannot be listed.
  template <std::same_as<std::string> T = std::string>
  Rdd<T> text_file(const std::string& path, std::optional<int> min_partitions = {},
                   CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::text_node(*session_, {"text_file", site}, path, min_partitions));
  }

  // Returns an Rdd<std::pair<std::string, std::string>> with one record for each file: its URL and
  // its whole content, decompressed if its name has an ending such as .gz. The job fails if a file
  // does not fit in half of a task slot's memory.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how many groups of
  // files to make. Throws IoError if the input is missing or cannot be listed.
  template <std::same_as<std::string> T = std::string>
  Rdd<std::pair<T, T>> whole_text_files(const std::string& path,
                                        std::optional<int> min_partitions = {},
                                        CallSite site = CallSite::current()) const {
    return whole_files<T>({"whole_text_files", site}, path, min_partitions, false);
  }

  // Returns an Rdd<std::pair<std::string, std::string>> with one record for each file: its URL and
  // its bytes, which are never decompressed. The job fails if a file does not fit in half of a task
  // slot's memory.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how many groups of
  // files to make. Throws IoError if the input is missing or cannot be listed.
  template <std::same_as<std::string> T = std::string>
  Rdd<std::pair<T, T>> binary_files(const std::string& path, std::optional<int> min_partitions = {},
                                    CallSite site = CallSite::current()) const {
    return whole_files<T>({"binary_files", site}, path, min_partitions, true);
  }

  // Returns an Rdd<std::string> of the files' bytes, cut into records of `record_length` bytes
  // each.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. Throws UsageError unless `record_length` is from 1
  // byte to 1 GiB. Throws IoError if the input is missing, or if a file's size is not a whole
  // number of records.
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

  // Returns the rows of CSV files as records of type T, which is a pair, a tuple or an ISKRA_RECORD
  // struct. If there is a header and the fields have names, columns are matched by name, and
  // otherwise by position. Folders such as day=2026-01-01/ are read at any depth, and give columns.
  // A row that does not fit T fails the job, unless the option `bad_rows` is set.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws UsageError if CSV cannot hold a field
  // of T, or if an option is not valid. Throws IoError if the input is missing or cannot be listed.
  template <class T>
  Rdd<T> csv_file(const std::string& path, const CsvOptions& options = {},
                  std::optional<int> min_partitions = {},
                  CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::csv_node(source<T, &detail::read_csv>({"csv_file", site}, path, min_partitions),
                         detail::row_of<T>(), options));
  }

  // Returns the objects of JSON Lines files as records of type T, which is a pair, a tuple or an
  // ISKRA_RECORD struct. Members are matched to fields by their exact names, and a missing one is
  // null, which only a std::optional takes. Folders such as day=2026-01-01/ are read at any depth,
  // and give columns. A line that does not fit T fails the job, unless the option `bad_rows` is
  // set.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws UsageError if JSON cannot hold a field
  // of T, or if an option is not valid. Throws IoError if the input is missing or cannot be listed.
  template <class T>
  Rdd<T> json_file(const std::string& path, const JsonOptions& options = {},
                   std::optional<int> min_partitions = {},
                   CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(
        detail::json_node(source<T, &detail::read_json>({"json_file", site}, path, min_partitions),
                          detail::row_of<T>(), options));
  }

  // Returns the rows of Parquet files as records of type T, which is a pair, a tuple or an
  // ISKRA_RECORD struct. Each row group is a partition, and only the columns of T are read. The
  // driver and the executors need the program iskra-connector.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. Folders such
  // as day=2026-01-01/ are read at any depth, and give columns. This call reads each file's
  // metadata, and throws an Error if a file is missing or is not Parquet, if one lacks the column
  // of a field that is no std::optional, or if all lack a column. Throws UsageError if Parquet
  // cannot hold a field of T, or if an option is not valid.
  template <class T>
  Rdd<T> parquet_file(const std::string& path, const ParquetOptions& options = {},
                      CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(detail::parquet_node(
        parquet_source<T>({"parquet_file", site}, path), detail::row_of<T>(), options));
  }

  // Returns the rows of the Delta table in the folder `path`, as parquet_file does those of its
  // files. This call reads the table's log, so later commits do not change the RDD.
  //
  // Throws IoError if the folder is no Delta table, if it lacks the version or a column, or if it
  // uses a feature that Iskra cannot read, which the message names.
  template <class T>
  Rdd<T> delta_table(const std::string& path, const DeltaOptions& options = {},
                     CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(detail::delta_node(parquet_source<T>({"delta_table", site}, path),
                                                     detail::row_of<T>(), options));
  }

  // Returns the pairs in Hadoop SequenceFiles. Throws UsageError unless K and V are each a signed
  // integer, float, double, bool, std::string, Bytes, or std::monostate for NullWritable. The job
  // fails if a file's Writables do not match them.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws IoError if the input is missing, or if
  // a file has no bytes.
  template <class K, class V>
  Rdd<std::pair<K, V>> sequence_file(const std::string& path,
                                     std::optional<int> min_partitions = {},
                                     CallSite site = CallSite::current()) const {
    using T = std::pair<K, V>;
    return detail::Access::rdd<T>(detail::sequence_file_node(
        source<T, &detail::read_sequence_file>({"sequence_file", site}, path, min_partitions),
        detail::row_of<T>()));
  }

  // Returns the records that save_as_object_file saved. The job fails unless T has the same
  // structure and field names as the type that was saved.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws IoError if the input is missing, or if
  // a file has no bytes.
  template <class T>
  Rdd<T> object_file(const std::string& path, std::optional<int> min_partitions = {},
                     CallSite site = CallSite::current()) const {
    return detail::Access::rdd<T>(detail::object_file_node(
        source<T, &detail::read_object_file>({"object_file", site}, path, min_partitions),
        detail::type_text<T>()));
  }

  // Reads files in a format of your own. Returns an Rdd<T>, where T is the element type of the
  // range that `format.read(split)` returns for each FileSplit. `format` is copied to the
  // executors, so it must be plain data or serializable; iskra/input_format.h has the details.
  //
  // `path` is a file, a folder, a glob, or several of those with commas between them. The files are
  // listed now, and read when an action runs. `min_partitions` is a hint for how finely to cut the
  // files, and defaults to default_min_partitions(). Throws IoError if the input is missing or
  // cannot be listed.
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

  // Makes an RDD of your own. Returns an Rdd<T> with a partition for each split in
  // `definition.partitions()`, where T is the element type of the range that
  // `definition.compute(split, records...)` returns. It runs no job. `definition` is copied to the
  // executors, so it must be plain data or serializable; iskra/custom_rdd.h has the details.
  //
  // `dependencies` is an Rdd, a NarrowDependency, or a std::tuple of several. Throws UsageError if
  // a dependency or the definition's partitioner does not match the partitions.
  template <class Definition, class Dependencies = std::tuple<>>
  auto custom_rdd(const Definition& definition, const Dependencies& dependencies = {},
                  CallSite site = CallSite::current()) const {
    const auto build = [&](const auto&... each) {
      return detail::make_custom_rdd(*session_, {"custom_rdd", site}, definition,
                                     detail::as_dependency(each)...);
    };
    if constexpr (detail::IsTuple<Dependencies>) {
      return std::apply(build, dependencies);
    } else {
      return build(dependencies);
    }
  }

  // Returns the records of all the `rdds`, repeats included, or an RDD without partitions if there
  // are none. Nothing runs until an action, and there is no shuffle.
  //
  // If all have equal partitioners, partitions with the same index are put together and the
  // partitioner is kept. Otherwise their partitions follow one another. Throws UsageError if the
  // RDDs belong to different Contexts.
  template <class T>
  Rdd<T> union_all(const std::vector<Rdd<T>>& rdds, CallSite site = CallSite::current()) const {
    std::vector<detail::NodePtr> nodes;
    nodes.reserve(rdds.size());
    for (const Rdd<T>& rdd : rdds) nodes.push_back(detail::Access::node(rdd));
    if (nodes.empty()) return empty_rdd<T>(site);
    return detail::Access::rdd<T>(detail::union_node(nodes, {"union_all", site}));
  }

  // ---- Shared variables

  // Copies `value`, and returns a Broadcast<T> through which tasks read it, with a std::string in
  // place of a view or a C string. Each executor fetches the value once, when a task first needs
  // it. Capture the handle by value.
  //
  // T must be serializable. A large value waits on disk, in iskra.local.dir, so this can throw
  // IoError. A task fails if the value cannot fit in its executor's container.
  template <class T>
  auto broadcast(const T& value) const {
    using Kept = detail::KeptZero<std::decay_t<const T>>;
    const auto add = [this](const auto& content) {
      Writer bytes;
      bytes.write(content);
      return Broadcast<Kept>(add_broadcast(bytes.bytes(), detail::payload_bytes(content)));
    };
    if constexpr (detail::IsText<Kept>) {
      return add(std::string_view(value));
    } else {
      return add(value);
    }
  }

  // Returns a total that starts at `initial`, which tasks add to and the driver reads. Capture the
  // handle by value. T must be serializable, and hold no views.
  //
  // The second argument combines two values of T, and either returns the new total, or takes the
  // total as a plain reference and changes it. It must be associative, and cannot capture anything,
  // because only its type is kept.
  template <class T, class Add = std::plus<>>
  Accumulator<T, Add> accumulator(const T& initial, Add /*add*/ = {},
                                  CallSite site = CallSite::current()) const {
    static_assert(std::is_empty_v<Add>,
                  "Iskra: an accumulator's function cannot capture anything.");
    static_assert(!detail::kHasView<T>, "Iskra: an accumulator cannot hold a std::string_view.");
    return Accumulator<T, Add>(
        add_accumulator(detail::TypedCell<T, Add>::make(), detail::encoded(initial), site));
  }

  // Returns a sum of std::int64_t that starts at 0, and also counts its additions. Tasks add to it,
  // and the driver reads it. Capture the handle by value.
  [[nodiscard]] LongAccumulator long_accumulator(CallSite site = CallSite::current()) const;

  // Returns a sum of doubles that starts at 0, and also counts its additions. Tasks add to it, and
  // the driver reads it. Capture the handle by value.
  [[nodiscard]] DoubleAccumulator double_accumulator(CallSite site = CallSite::current()) const;

  // Returns a list that starts empty, which tasks append to and the driver reads. Capture the
  // handle by value. T must be serializable, and hold no views.
  template <class T>
  [[nodiscard]] CollectionAccumulator<T> collection_accumulator(
      CallSite site = CallSite::current()) const {
    return CollectionAccumulator<T>(accumulator(std::vector<T>(), detail::Append{}, site));
  }

  // ---- Jobs

  // Runs a job that calls `f(records)` on the partitions of `rdd` that `partitions` lists, or on
  // all of them without a list. Returns a std::vector<R> with a result for each partition in that
  // order, where R is the type that `f` returns, with strings in place of views.
  //
  // `f` takes a Records<Owned<T>>& and must return a serializable value. It is copied to the
  // executors, so it may capture only plain data by value; pass anything else with iskra::bind.
  // Throws UsageError if `rdd` lacks one of the partitions, and JobError if the job fails.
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

  // Works like run_job with a vector, but takes the partitions in braces: `ctx.run_job(rdd, f, {0,
  // 2})`. Empty braces mean no partition, not all. Returns a std::vector of what `f` returned for
  // each.
  template <class T, class F>
  auto run_job(const Rdd<T>& rdd, F f, std::initializer_list<int> partitions,
               CallSite site = CallSite::current()) const {
    return run_job(rdd, f, std::optional(std::vector(partitions)), site);
  }

  // Starts a job that runs only the writing side of a shuffle, and returns once it is submitted.
  // `shuffle` comes from an RDD's dependencies(), and later jobs on that RDD reuse what was
  // written.
  //
  // The future's `get` returns how many bytes, before compression, were written for each partition
  // after the shuffle, or throws JobError. This call throws UsageError if the dependency is not a
  // shuffle.
  Future<std::vector<std::int64_t>> submit_map_stage(const Dependency& shuffle) const;

  // Puts the jobs that this thread submits from now on into `group`, so that cancel_job_group can
  // cancel them together. That includes the jobs of the asynchronous actions that it starts. Other
  // threads are not affected.
  void set_job_group(const std::string& group) const;

  // Undoes set_job_group for the jobs that this thread submits from now on.
  void clear_job_group() const;

  // Returns the ids of the jobs that have been submitted and have not ended, oldest first.
  [[nodiscard]] std::vector<int> active_job_ids() const;

  // Cancels the job with this id, whose action then throws JobCancelled. It does nothing if there
  // is no such job or the job has ended. active_job_ids lists the ids.
  void cancel_job(int id) const;

  // Cancels the active jobs that set_job_group put into `group`, whose actions then throw
  // JobCancelled. Jobs that are submitted later run as usual.
  void cancel_job_group(const std::string& group) const;

  // Cancels every active job, whose actions then throw JobCancelled. Jobs that are submitted later
  // run as usual.
  void cancel_all_jobs() const;

  // Says where Rdd::checkpoint saves. Checkpoints go into a new folder with a random name inside
  // `folder`, so that applications can share it, and Iskra never deletes them. Every executor must
  // be able to reach `folder`. Throws IoError if the path is empty or has an unknown scheme.
  void set_checkpoint_dir(const std::string& folder) const;

  // Returns this application's own folder inside the one that set_checkpoint_dir or
  // `iskra.checkpoint.dir` named, or std::nullopt if neither has named one.
  [[nodiscard]] std::optional<std::string> get_checkpoint_dir() const;

 private:
  friend struct detail::Access;

  // Describes a call that reads files, whose tasks read them with `Read` and decode the result as
  // records of type T. The description refers to `path`, so it must not outlive it.
  template <class T, detail::Operator Read>
  [[nodiscard]] detail::Source source(const detail::UserCall& call, const std::string& path,
                                      std::optional<int> min_partitions) const {
    return {*session_, call, detail::Registered<&detail::read_records<T, Read>>::kId, path,
            min_partitions};
  }

  // Like source(), for Parquet, whose tasks build their records from columns.
  template <class T>
  [[nodiscard]] detail::Source parquet_source(const detail::UserCall& call,
                                              const std::string& path) const {
    return {*session_, call, detail::Registered<&detail::read_parquet<T>>::kId, path, {}};
  }

  // Returns a source with one partition for each encoded split. Its tasks call `read(compute)`,
  // which returns the range of that split's records.
  template <class T, class Read>
  Rdd<T> from_splits(const detail::UserCall& call, const Read& read, detail::Splits splits) const {
    return detail::Access::rdd<T>(
        detail::source_node(*session_, call, detail::stream_id<detail::PartitionsStream<Read>>(),
                            detail::shipped(read), std::move(splits)));
  }

  // Returns the RDD of binary_files if `binary` is true, and otherwise that of whole_text_files.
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

  // Stores an encoded value for the executors to fetch, and returns its id. Throws UsageError if it
  // is too large, or in a task.
  [[nodiscard]] detail::BroadcastId add_broadcast(std::string_view bytes,
                                                  std::size_t footprint) const;

  // Registers `cell` as the driver's total of a new accumulator, and returns its id. `initial` is
  // the encoded value that it starts from, and that a reset returns it to. The UI names it by
  // `site`.
  [[nodiscard]] detail::AccumulatorId add_accumulator(std::unique_ptr<detail::AccumulatorCell> cell,
                                                      std::string initial, CallSite site) const;

  Arguments args_;

  // The application's state. Every RDD shares it, so that an RDD may safely outlive the Context.
  std::shared_ptr<detail::Session> session_;
};

}  // namespace iskra
