// Typed helpers for operators: Input pulls batches from a Stream, Output fills them, and
// DecodeStream and EncodeStream convert between records and frames. An operator owns these objects,
// and only its task's thread may use them.
#pragma once

#include <iskra/detail/engine/task.h>
#include <iskra/detail/engine/thinning.h>
#include <iskra/detail/record/buffer.h>
#include <iskra/detail/record/footprint.h>

#include <span>

namespace iskra::detail {

// A batch or a frame ends once it holds this much, so that it stays in the processor's cache.
inline constexpr std::size_t kBatchBytes = std::size_t{64} << 10;

// Reads a stream of records T, and checks for cancellation before each batch. It owns the stream,
// and a null stream is an empty input. Records are valid until the next batch is pulled.
template <class T>
class Input {
 public:
  Input(Task& task, StreamPtr stream) : task_(&task), stream_(std::move(stream)) {}

  // Returns what has not been consumed of the current batch, or else pulls the next batch. The
  // result is empty at the end of the stream.
  std::span<T> peek() {
    if (batch_.empty() && stream_) {
      task_->check_cancelled();
      first_ = nullptr;  // If the pull throws, there is no batch to trace.
      const RawBatch raw = stream_->next();
      batch_ = {static_cast<T*>(raw.data), raw.size};
      first_ = batch_.data();
      if (batch_.empty()) stream_.reset();  // Frees what is upstream as early as possible.
    }
    return batch_;
  }
  void consume(std::size_t count) { batch_ = batch_.subspan(count); }
  // Like `peek`, but consumes all that it returns.
  std::span<T> next() {
    peek();
    return std::exchange(batch_, {});
  }

  template <class F>
  void for_each(F&& f) {
    for (std::span<T> batch = next(); !batch.empty(); batch = next()) {
      for (T& record : batch) {
        try {
          f(record);
        } catch (...) {
          blame(&record);
          throw;
        }
      }
    }
  }

  // Says that the exception which is being handled comes from these records of the current batch.
  void blame(const T* record, std::size_t count = 1, bool is_upper_bound = false) const {
    if (first_ != nullptr) blame_records(*task_, traced(), record - first_, count, is_upper_bound);
  }
  // The stream to which a Trace goes on, or null if there is no current batch.
  [[nodiscard]] Stream* traced() const { return first_ != nullptr ? stream_.get() : nullptr; }
  // Like `traced`, for positions that count from the record `base` of the current batch.
  Stream* trace_from(const T* base, Trace& trace) const {
    if (first_ != nullptr) trace.shift(base - first_);
    return traced();
  }

  [[nodiscard]] Task& task() const { return *task_; }

 private:
  Task* task_;
  StreamPtr stream_;
  std::span<T> batch_;
  const T* first_ = nullptr;  // The start of the current batch, consumed or not.
};

inline std::string_view as_text(std::span<char> frame) { return {frame.data(), frame.size()}; }
inline std::string_view as_text(RawBatch frame) {
  return {static_cast<char*>(frame.data), frame.size};
}
inline RawBatch as_frame(std::string_view bytes, std::size_t rows = 0) {
  return {const_cast<char*>(bytes.data()), bytes.size(), rows};  // Frames are only read.
}

// Batches start at one record and double, so that `take` computes little more than it needs.
class BatchSize {
 public:
  BatchSize(const Task& task, std::size_t record_bytes)
      : limit_(std::clamp<std::size_t>(kBatchBytes / record_bytes, 1, task.batch_limit())) {}

  std::size_t next() { return std::exchange(size_, std::min(2 * size_, limit_)); }

 private:
  std::size_t limit_;
  std::size_t size_ = 1;
};

// Owns the batch that an operator hands out. Each `fill` destroys the previous batch's records.
template <class T>
class Output {
 public:
  // Fills one batch. Keep it in a local variable, so that the compiler holds its cursor in
  // registers.
  class Filler {
   public:
    Filler(Buffer<T>& records, std::size_t size)
        : records_(records), at_(records.room_for(size)), end_(at_ + size) {}
    Filler(const Filler&) = delete;
    Filler& operator=(const Filler&) = delete;
    ~Filler() { records_.extend_to(at_); }

    [[nodiscard]] bool has_room() const { return at_ != end_; }
    [[nodiscard]] bool empty() const { return at_ == records_.data(); }
    [[nodiscard]] const T* next_place() const { return at_; }
    [[nodiscard]] RawBatch batch() const {
      return {records_.data(), static_cast<std::size_t>(at_ - records_.data())};
    }

    // Adds the record that `make` returns, constructed in its place.
    template <class Make>
    T& add(Make&& make) {
      T* const record = ::new (static_cast<void*>(at_)) T(make());
      ++at_;
      if constexpr (!std::is_trivially_destructible_v<T>) {
        bytes_ += payload_bytes(*record);
        if (bytes_ >= kBatchBytes) close();
      }
      return *record;
    }

    // Lets `make(first)` construct up to `most` records without payload and return their end, if
    // there is room for that many. Returns whether there was.
    template <class Make>
    bool try_add_many(std::size_t most, Make&& make) {
      if (most > static_cast<std::size_t>(end_ - at_)) return false;
      at_ = make(at_);
      return true;
    }

    // Ends the batch before it is full.
    void close() { end_ = at_; }

   private:
    Buffer<T>& records_;
    T* at_;
    T* end_;
    std::size_t bytes_ = 0;
  };

  explicit Output(const Task& task) : size_(task, sizeof(T)) {}

  Filler fill() {
    records_.clear();
    return Filler(records_, size_.next());
  }
  // The first record of the latest batch.
  [[nodiscard]] const T* data() const { return records_.data(); }

 private:
  Buffer<T> records_;
  BatchSize size_;
};

// A batch whose records are overwritten, so that strings and vectors keep their memory.
template <class T>
class ReusedOutput {
 public:
  explicit ReusedOutput(const Task& task) : size_(task, sizeof(T)) {}

  // Starts a batch, and returns how many records it may have.
  std::size_t start() {
    if (written_ > kRetainedBytes) {
      records_.clear();
      written_ = 0;
    }
    return size_.next();
  }
  Buffer<T>& records() { return records_; }
  RawBatch finish(std::size_t count, std::size_t bytes) {
    if constexpr (!std::is_trivially_destructible_v<T>) written_ += bytes;
    return {records_.data(), count};
  }

 private:
  // A reused record keeps the capacity of the largest value that it has held. The records are
  // dropped after this many bytes have been decoded into them, which bounds the sum of those
  // capacities.
  static constexpr std::size_t kRetainedBytes = std::size_t{2} << 20;

  Buffer<T> records_;
  BatchSize size_;
  std::size_t written_ = 0;
};

// Decodes a stream of frames into records. A view in a record points into the record's frame.
template <class T>
class DecodeStream final : public Stream {
 public:
  DecodeStream(Task& task, StreamPtr frames) : frames_(task, std::move(frames)), output_(task) {}

  static StreamPtr adapt(Task& task, StreamPtr frames) {
    return make_new<DecodeStream>(task, std::move(frames));
  }

  RawBatch next() override {
    const std::string_view frame = as_text(frames_.peek());
    const std::size_t limit = output_.start();
    Buffer<T>& records = output_.records();
    if constexpr (IsItsEncoding<T>) {
      const std::size_t count = std::min(limit, (frame.size() + sizeof(T) - 1) / sizeof(T));
      const std::string_view bytes = Reader(frame).read_bytes(count * sizeof(T));
      copy_bytes(reinterpret_cast<char*>(records.room_for(count)), bytes.data(), bytes.size());
      consume(frame, bytes.size(), count);
      return {records.data(), count};
    }
    Reader in(frame);
    std::size_t count = 0;
    T* const reused = records.data();
    for (const std::size_t most = std::min(limit, records.size()); count < most && !in.empty();) {
      in.read_into(reused[count++]);
    }
    for (; count < limit && !in.empty(); ++count) records.emplace_back(in.read<T>());
    const std::size_t bytes = frame.size() - in.rest().size();
    consume(frame, bytes, count);
    return output_.finish(count, bytes);
  }

  Stream* trace(Trace& trace) override {
    trace.shift(batch_start_);
    return frames_.traced();
  }

 private:
  // `frame` is what was left of the current frame, and the batch has taken `bytes` of that.
  void consume(std::string_view frame, std::size_t bytes, std::size_t records) {
    frames_.consume(bytes);
    batch_start_ = next_start_;
    next_start_ = bytes == frame.size() ? 0 : next_start_ + static_cast<std::int64_t>(records);
  }

  Input<char> frames_;
  ReusedOutput<T> output_;
  // How many records of its frame come before the latest batch, and before the next one.
  std::int64_t batch_start_ = 0;
  std::int64_t next_start_ = 0;
};

// Encodes a stream of records into frames. Where a frame ends depends on the records alone, and not
// on their batches, so every attempt makes the same frames.
template <class T>
class EncodeStream final : public Stream {
 public:
  EncodeStream(Task& task, StreamPtr records) : records_(task, std::move(records)) {}

  static StreamPtr adapt(Task& task, StreamPtr records) {
    return make_new<EncodeStream>(task, std::move(records));
  }

  RawBatch next() override {
    frame_.clear();
    std::size_t rows = 0;
    while (frame_.size() < kBatchBytes) {
      const std::span<T> batch = records_.peek();
      if (batch.empty()) break;
      std::size_t count = 0;
      while (count < batch.size() && frame_.size() < kBatchBytes) frame_.write(batch[count++]);
      records_.consume(count);
      rows += count;
    }
    return as_frame(frame_.bytes(), rows);
  }

 private:
  Input<T> records_;
  Writer frame_;
};

// The type as which records T are encoded for a file. That is T, except that a file holds a pair of
// plain numbers as its bytes even if one of them is an enum with a Codec of its own.
template <class T>
struct StoredType : std::type_identity<T> {};
template <IsPair T>
  requires(kIsPlainNumbers<T> && !IsFlat<T>)
struct StoredType<T> {
  template <class Field>
  using Bare = typename std::conditional_t<std::is_enum_v<Field>, std::underlying_type<Field>,
                                           StoredType<Field>>::type;
  using type = std::pair<Bare<typename T::first_type>,
                         Bare<typename T::second_type>>;  // NOLINT(readability-identifier-naming)
};
template <class T>
using Stored = typename StoredType<T>::type;

template <class T>
Input<T> decode_frames(Task& task, StreamPtr frames) {
  return {task, DecodeStream<T>::adapt(task, std::move(frames))};
}

// The records of a narrow dependency.
template <class T>
Input<T> open_narrow(const Compute& compute, int dependency = 0) {
  return {compute.task(), open_thinned(compute, dependency, sizeof(T))};
}

// The records of a dependency that may be a shuffle.
template <class T>
Input<T> open_records(const Compute& compute, int dependency = 0) {
  if (!compute.is_shuffle(dependency)) return open_narrow<T>(compute, dependency);
  return decode_frames<T>(compute.task(), compute.open(dependency));
}

}  // namespace iskra::detail
