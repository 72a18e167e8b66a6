// The loops over pairs that run inside a Python worker before a shuffle: hashing keys, distributing
// pairs among partitions, and combining. All of them need the GIL.
#include "python/native/keyed.h"

#include <iskra/detail/engine/batch.h>
#include <iskra/detail/engine/key_index.h>

#include <cmath>

#include "python/native/library_values.h"

namespace iskra::detail::python {
namespace {

// Whether Python's own hash of the object is the same in every process.
bool is_plain_atom(PyObject* object) {
  const PyTypeObject* const type = Py_TYPE(object);
  if (type == &PyFloat_Type) return !std::isnan(PyFloat_AS_DOUBLE(object));
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyBytes_Type ||
         type == &PyBool_Type || (type != &PyTuple_Type && is_plain_library_value(object));
}

bool is_plain(PyObject* key) {
  if (!PyTuple_CheckExact(key)) return is_plain_atom(key);
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(key), Py_SIZE(key)), &is_plain);
}

// Encodes pairs into frames for a shuffle or a grouping, and chooses each pair's partition. Python
// knows this class as `Dealer`.
class PairPartitioner {
 public:
  // The arguments are:
  //
  //   - `partitions`: each record in a frame is preceded by its reduce partition and its size. If
  //     it is 0, no partition is chosen, and a frame holds the records alone.
  //   - `choose`: the user's partition function, or None to partition by the key's hash.
  //   - `hasher`: a KeyHasher of _keys.py.
  //   - `side`: which input of a grouping this is. If it is given, each record is a HashedRecord
  //     whose body holds the side, the encoded key as a string, and the value.
  //   - `keeps_key`: without a side, whether a record is the whole pair or only its value.
  //   - `trims`: whether a record may have more than two elements; see pair_from.
  PairPartitioner(std::int64_t partitions, py::object choose, const py::object& hasher,
                  std::optional<std::uint8_t> side, bool keeps_key, bool trims)
      : partitions_(partitions),
        choose_(std::move(choose)),
        hash_other_(hasher.attr("hash_other")),
        hasher_(hasher),
        side_(side),
        keeps_key_(keeps_key),
        trims_(trims) {}

  py::bytes next_frame(const py::iterator& pairs) {
    frame_.clear();
    while (frame_.size() < kBatchBytes) {
      py::object record = next_of(pairs);
      if (!record) break;
      add(pair_from(std::move(record), trims_));
    }
    return bytes_of(frame_.bytes());
  }

 private:
  void add(const py::object& pair) {
    const py::handle key = first_of(pair);
    const Py_hash_t hash = side_ || choose_.is_none() ? portable_hash(key, hash_other_) : 0;
    head_.clear();
    body_.clear();
    if (side_) {
      key_.clear();
      encoder_.write(key, key_);
      body_.write(std::pair(*side_, key_.bytes()));
      encoder_.write(second_of(pair), body_);
      // These two make a HashedRecord, and spare the body a copy.
      head_.write(static_cast<std::uint64_t>(hash));
      head_.write_size(body_.size());
    } else {
      encoder_.write(keeps_key_ ? py::handle(pair) : second_of(pair), body_);
    }
    if (partitions_ != 0) {
      frame_.write_size(partition_of(key, hash));
      frame_.write_size(head_.size() + body_.size());
    }
    frame_.write_bytes(head_.bytes());
    frame_.write_bytes(body_.bytes());
  }

  std::int64_t partition_of(py::handle key, Py_hash_t hash) {
    if (choose_.is_none()) return (hash % partitions_ + partitions_) % partitions_;
    return take(PyNumber_Remainder(choice_for(key).ptr(), py::int_(partitions_).ptr()))
        .cast<std::int64_t>();
  }

  // Calls the user's partition function. That function may call `hash`, so it runs through the
  // hasher, which gives hashes that are the same in every process. Plain keys skip that cost once
  // one of them has shown that the function hashes nothing unstable along with the key, such as a
  // None.
  py::object choice_for(py::handle key) {
    const bool is_plain_key = is_plain(key.ptr());
    if (is_plain_key && calls_choose_directly_) return call(choose_, key);
    py::object choice = call(hasher_.attr("choose"), choose_, key);
    if (is_plain_key) calls_choose_directly_ = !hasher_.attr("has_changed_hashes").cast<bool>();
    return choice;
  }

  std::int64_t partitions_;
  py::object choose_;
  py::object hash_other_;
  py::object hasher_;
  bool calls_choose_directly_ = false;
  std::optional<std::uint8_t> side_;
  bool keeps_key_;
  bool trims_;
  Encoder encoder_;
  Writer key_;
  Writer body_;
  Writer head_;
  Writer frame_;
};

// The map side of combineByKey. Like the engine's CombineTable it never spills: a full table is
// handed to the shuffle, and the reducer merges the several combiners that a key then has.
//
// The engine's KeyIndex numbers the keys' hashes. A key that finds another under its hash goes on
// to a hash that is derived from that one.
class Combiner {
 public:
  // Without `create`, a key's first value is its combiner.
  Combiner(py::object create, py::object merge, std::size_t memory)
      : create_(std::move(create)), merge_(std::move(merge)), memory_(memory) {}

  // Returns the next few pairs of a key and its combiner, in the order in which the keys first
  // appeared in their table. The list is empty at the end of the input. It is short, so that its
  // objects are still in the cache when they are encoded and freed.
  py::list next(const py::iterator& pairs) {
    constexpr std::size_t kMostPairs = 128;
    if (given_ == entries_.size()) fill(pairs);
    py::list combined;
    const std::size_t end = std::min(given_ + kMostPairs, entries_.size());
    for (; given_ < end; ++given_) {
      const Entry& later = entries_[std::min(given_ + kSamples, entries_.size() - 1)];
      __builtin_prefetch(later.key.ptr());
      __builtin_prefetch(later.value.ptr());
      const Entry entry = std::move(entries_[given_]);
      combined.append(pair_of(entry.key, entry.value));
    }
    return combined;
  }

 private:
  // Combines pairs until the table is full or the input ends.
  void fill(const py::iterator& pairs) {
    entries_.clear();
    index_.clear();
    taken_ = given_ = 0;
    // While Python makes one batch, the memory that the two before it need is fetched.
    for (std::size_t next_check = kSamples; take_batch(pairs);) {
      prefetch_objects(batches_[1]);
      add_all(batches_[0]);
      number_keys(batches_[2]);
      std::ranges::rotate(batches_, batches_.begin() + 1);
      if (may_change_) add_waiting();
      if (taken_ < next_check) continue;
      if (estimate(taken_) > memory_) break;
      next_check = taken_ + std::max(taken_ / 8, kSamples);
    }
    add_waiting();
  }

  static constexpr std::size_t kSamples = 16;

  struct Entry {
    py::object key;
    py::object value;
    std::size_t records = 0;
  };
  using HashedPair = std::pair<std::uint64_t, py::object>;

  struct Batch {
    std::vector<HashedPair> pairs;
    std::vector<std::uint32_t> numbers;  // Of their hashes.
  };

  // Reads the next few pairs into the last batch, and returns false if there are none. A value that
  // may be mutable ends the batch, since its producer may reuse the object for the next pair.
  bool take_batch(const py::iterator& pairs) {
    constexpr std::size_t kBatch = 32;
    std::vector<HashedPair>& batch = batches_.back().pairs;
    may_change_ = false;
    while (batch.size() < kBatch && !may_change_) {
      py::object record = next_of(pairs);
      if (!record) break;
      py::object pair = pair_from(std::move(record));
      // The table stays in this process, so Python's own hash will do.
      const auto hash = static_cast<std::uint64_t>(py::hash(first_of(pair)));
      PyObject* const value = second_of(pair).ptr();
      may_change_ = !PyLong_Check(value) && !PyFloat_CheckExact(value) && value != Py_None;
      batch.emplace_back(hash, std::move(pair));
    }
    return !batch.empty();
  }

  void insert(KeyBatch& keys, std::span<HashedPair> pairs) {
    keys.pack(pairs);
    index_.insert(keys);
    entries_.resize(index_.size());
  }

  void number_keys(Batch& batch) {
    insert(keys_, batch.pairs);
    batch.numbers.assign(keys_.numbers(), keys_.numbers() + batch.pairs.size());
    for (const std::uint32_t number : batch.numbers) __builtin_prefetch(&entries_[number]);
  }

  [[gnu::always_inline]] void prefetch_objects(const Batch& batch) const {
    for (const std::uint32_t number : batch.numbers) {
      const Entry& entry = entries_[number];
      if (!entry.key) continue;
      __builtin_prefetch(entry.key.ptr());
      __builtin_prefetch(reinterpret_cast<const PyASCIIObject*>(entry.key.ptr()) + 1);
      __builtin_prefetch(entry.value.ptr());
    }
  }

  void add_all(Batch& batch) {
    for (std::size_t i = 0; i < batch.pairs.size(); ++i)
      recent_[taken_++ % kSamples] = add(batch.pairs[i], batch.numbers[i]);
    batch.pairs.clear();
    batch.numbers.clear();
  }

  void add_waiting() {
    for (Batch& batch : batches_) add_all(batch);
  }

  // Returns the number of the pair's entry.
  std::size_t add(HashedPair& hashed, std::uint32_t number) {
    constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15;
    const py::handle key = first_of(hashed.second);
    const py::handle value = second_of(hashed.second);
    while (entries_[number].key && !are_equal(entries_[number].key, key)) {
      hashed.first += kStep;
      insert(collided_, {&hashed, 1});
      number = collided_.numbers()[0];
    }
    Entry& entry = entries_[number];
    if (entry.records++ != 0) {
      entry.value = call_merge(merge_, key, entry.value, value);
    } else {
      entry.key = py::reinterpret_borrow<py::object>(key);
      entry.value =
          create_.is_none() ? py::reinterpret_borrow<py::object>(value) : call(create_, value);
    }
    return number;
  }

  // Estimates the table's bytes from the records alone, so that every attempt ends its tables at
  // the same records. The latest records serve as a sample of all, and each stands for an equal
  // share of its combiner's encoded size.
  std::size_t estimate(std::size_t records) {
    constexpr double kObjectBytesPerByte = 5;
    constexpr std::size_t kEntryBytes = 200;
    double shares = 0;
    for (const std::size_t index : recent_) {
      const Entry& entry = entries_[index];
      Writer bytes;
      encoder_.write(pair_of(entry.key, entry.value), bytes);
      shares += static_cast<double>(bytes.size()) / static_cast<double>(entry.records);
    }
    return entries_.size() * kEntryBytes +
           static_cast<std::size_t>(shares / kSamples * kObjectBytesPerByte *
                                    static_cast<double>(records));
  }

  py::object create_;
  py::object merge_;
  std::size_t memory_;
  std::vector<Entry> entries_;
  KeyIndex index_;
  KeyBatch keys_;
  KeyBatch collided_;
  std::array<Batch, 3> batches_;  // The oldest comes first.
  bool may_change_ = false;       // Whether the last value that was read may be mutable.
  std::size_t taken_ = 0;         // The pairs that have gone into the table.
  std::size_t given_ = 0;         // The entries that have left it.
  Encoder encoder_;
  std::array<std::size_t, kSamples> recent_{};
};

}  // namespace

Py_hash_t portable_hash(py::handle key, py::handle hash_other) {
  PyObject* const object = key.ptr();
  if (is_plain_atom(object)) return py::hash(key);
  if (object == Py_None) return 0;
  if (Py_TYPE(object)->tp_hash != PyTuple_Type.tp_hash || !PyTuple_Check(object)) {
    return call(hash_other, key).cast<Py_hash_t>();
  }
  std::uint64_t hash = 0x345678;
  for (Py_ssize_t i = 0; i < Py_SIZE(object); ++i) {
    hash = (hash ^ portable_hash(PyTuple_GET_ITEM(object, i), hash_other)) * 1'000'003 & INT64_MAX;
  }
  return static_cast<Py_hash_t>(hash ^ Py_SIZE(object));
}

void bind_keyed(py::module_& module) {
  module.def("portable_hash", &portable_hash);
  module.def("is_plain", [](py::handle key) { return is_plain(key.ptr()); });
  py::class_<PairPartitioner>(module, "Dealer")
      .def(py::init<std::int64_t, py::object, const py::object&, std::optional<std::uint8_t>, bool,
                    bool>())
      .def("next_frame", &PairPartitioner::next_frame);
  py::class_<Combiner>(module, "Combiner")
      .def(py::init<py::object, py::object, std::size_t>())
      .def("next", &Combiner::next);
}

}  // namespace iskra::detail::python
