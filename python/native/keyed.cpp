// The loops over pairs that run inside a Python worker: hashing keys, distributing pairs among
// partitions, combining on the map side, and reading groups. All of them need the GIL.
#include <iskra/detail/engine/batch.h>

#include <cmath>

#include "python/native/objects.h"

namespace iskra::detail::python {
namespace {

// Whether Python's own hash of the object is the same in every process.
bool is_plain_atom(PyObject* object) {
  const PyTypeObject* const type = Py_TYPE(object);
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyBytes_Type ||
         type == &PyBool_Type || (type == &PyFloat_Type && !std::isnan(PyFloat_AS_DOUBLE(object)));
}

bool is_plain(PyObject* key) {
  if (!PyTuple_CheckExact(key)) return is_plain_atom(key);
  return std::ranges::all_of(std::span(PySequence_Fast_ITEMS(key), Py_SIZE(key)), &is_plain);
}

// PySpark's portable_hash, so that a key lands in the partition that it has there. `hash_other`,
// from _keys.py, hashes the parts whose hash may come from an address.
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

bool are_equal(py::handle a, py::handle b) { return a.is(b) || a.equal(b); }

// Returns the record as a tuple of a key and a value, or throws ValueError. With `trims`, the tuple
// may have further elements, which are ignored.
py::object pair_from(py::object record, bool trims = false) {
  if (!PyTuple_Check(record.ptr())) record = take(PySequence_Tuple(record.ptr()));
  if (Py_SIZE(record.ptr()) == 2 || (trims && Py_SIZE(record.ptr()) > 2)) return record;
  throw py::value_error("this operation needs pairs of a key and a value, and a record has " +
                        std::to_string(Py_SIZE(record.ptr())) + " elements");
}
py::handle first_of(py::handle pair) { return PyTuple_GET_ITEM(pair.ptr(), 0); }
py::handle second_of(py::handle pair) { return PyTuple_GET_ITEM(pair.ptr(), 1); }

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
    record_.clear();
    if (side_) {
      key_.clear();
      encode(key, key_);
      body_.clear();
      body_.write(std::pair(*side_, key_.bytes()));
      encode(second_of(pair), body_);
      record_.write(HashedRecord(hash, body_.bytes()));
    } else {
      encode(keeps_key_ ? py::handle(pair) : second_of(pair), record_);
    }
    if (partitions_ == 0) return frame_.write_bytes(record_.bytes());
    frame_.write_size(partition_of(key, hash));
    frame_.write(record_.bytes());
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
  Writer key_;
  Writer body_;
  Writer record_;
  Writer frame_;
};

// The map side of combineByKey. Like the engine's CombineTable it never spills: a full table is
// handed to the shuffle, and the reducer merges the several combiners that a key then has.
class Combiner {
 public:
  // Without `create`, a key's first value is its combiner.
  Combiner(py::object create, py::object merge, std::size_t memory)
      : create_(std::move(create)), merge_(std::move(merge)), memory_(memory) {}

  // Combines pairs until the table is full or the input ends. Returns the pairs of a key and its
  // combiner, in the order in which the keys first appeared. The list is empty at the end of the
  // input.
  py::list fill(const py::iterator& pairs) {
    constexpr std::size_t kFirstSlots = 1024;
    entries_.clear();
    slots_.assign(kFirstSlots, {});
    for (std::size_t taken = 0, next_check = kSamples; take_batch(pairs);) {
      prefetch();
      for (const auto& [pair, hash] : batch_) recent_[taken++ % kSamples] = add(pair, hash);
      if (taken < next_check) continue;
      if (estimate(taken) > memory_) break;
      next_check = taken + std::max(taken / 8, kSamples);
    }
    batch_.clear();
    py::list combined;
    for (Entry& entry : entries_)
      combined.append(pair_of(std::exchange(entry.key, {}), std::exchange(entry.value, {})));
    return combined;
  }

 private:
  static constexpr std::size_t kSamples = 16;

  struct Entry {
    py::object key;
    py::object value;
    std::size_t records;
  };
  struct Slot {
    std::uint32_t hash = 0;
    std::uint32_t entry = 0;  // An index into `entries_` plus one, or 0 for a free slot.
  };

  // Reads the next few pairs into `batch_`, and returns false if there are none. A value that may
  // be mutable ends the batch, since its producer may reuse the object for the next pair.
  bool take_batch(const py::iterator& pairs) {
    constexpr std::size_t kBatch = 32;
    batch_.clear();
    while (batch_.size() < kBatch) {
      py::object record = next_of(pairs);
      if (!record) break;
      py::object pair = pair_from(std::move(record));
      // The table stays in this process, so Python's own hash will do.
      const auto hash =
          static_cast<std::uint32_t>(py::hash(first_of(pair)) * 0x9E3779B97F4A7C15 >> 32);
      __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
      PyObject* const value = second_of(pair).ptr();
      batch_.emplace_back(std::move(pair), hash);
      if (!PyLong_Check(value) && !PyFloat_Check(value) && value != Py_None) break;
    }
    return !batch_.empty();
  }

  // Prefetches the entries of the batch and then their objects. A lookup would otherwise miss the
  // cache three times in a row: for the slot, the entry and the key.
  void prefetch() const {
    const auto each_likely_entry = [&](auto touch) {
      for (const auto& [pair, hash] : batch_) {
        const Slot slot = slots_[hash & (slots_.size() - 1)];
        if (slot.entry != 0) touch(entries_[slot.entry - 1]);
      }
    };
    each_likely_entry([](const Entry& entry) { __builtin_prefetch(&entry); });
    each_likely_entry([](const Entry& entry) {
      __builtin_prefetch(entry.key.ptr());
      __builtin_prefetch(reinterpret_cast<const PyASCIIObject*>(entry.key.ptr()) + 1);
      __builtin_prefetch(entry.value.ptr());
    });
  }

  std::size_t add(const py::object& pair, std::uint32_t hash) {
    const py::handle key = first_of(pair);
    std::size_t at = hash;
    for (; slots_[at &= slots_.size() - 1].entry != 0; ++at) {
      if (slots_[at].hash != hash) continue;
      Entry& entry = entries_[slots_[at].entry - 1];
      if (!are_equal(entry.key, key)) continue;
      entry.value = call(merge_, entry.value, second_of(pair));
      ++entry.records;
      return slots_[at].entry - 1;
    }
    auto value = py::reinterpret_borrow<py::object>(second_of(pair));
    entries_.push_back({py::reinterpret_borrow<py::object>(key),
                        create_.is_none() ? value : call(create_, value), 1});
    slots_[at] = {hash, static_cast<std::uint32_t>(entries_.size())};
    if (3 * entries_.size() > slots_.size()) grow();
    return entries_.size() - 1;
  }

  void grow() {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.entry == 0) continue;
      std::size_t at = slot.hash;
      while (slots_[at &= slots_.size() - 1].entry != 0) ++at;
      slots_[at] = slot;
    }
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
      encode(pair_of(entry.key, entry.value), bytes);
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
  std::vector<Slot> slots_;
  std::vector<std::pair<py::object, std::uint32_t>> batch_;  // Pairs, with their keys' hashes.
  std::array<std::size_t, kSamples> recent_{};
};

// The keys of the records that have one hash, told apart by Python's equality.
class KeysOfHash {
 public:
  struct Key {
    std::string_view bytes;
    py::object object;
    py::object total;
  };

  // `hasher` is a KeyHasher of _keys.py.
  KeysOfHash(const Decoder& decoder, const py::object& hasher)
      : decoder_(decoder), check_(hasher.attr("check")), hash_other_(hasher.attr("hash_other")) {}

  void start(Py_hash_t hash) {
    hash_ = hash;
    keys_.clear();
  }

  // Keys with equal bytes are equal without asking Python. That is right even for a NaN, because
  // the writer gives each key that equals nothing but itself a hash of its own.
  Key& find_or_add(std::string_view bytes) {
    if (const auto same = std::ranges::find(keys_, bytes, &Key::bytes); same != keys_.end()) {
      return *same;
    }
    py::object object = decoded(bytes);
    const auto equal = std::ranges::find_if(
        keys_, [&](const Key& known) { return are_equal(known.object, object); });
    if (equal != keys_.end()) return *equal;
    // Check for a key whose hash differs between processes. If two writers gave one key two hashes,
    // at least one of those differs from the hash that this reader computes.
    if (Reader(bytes).read<Tag>() == Tag::kPickle && portable_hash(object, hash_other_) != hash_) {
      call(check_, object, decoded(bytes));
    }
    return keys_.emplace_back(Key{bytes, std::move(object), {}});
  }

  [[nodiscard]] const std::vector<Key>& all() const { return keys_; }

 private:
  [[nodiscard]] py::object decoded(std::string_view bytes) const {
    Reader in(bytes);
    return decoder_.read(in);
  }

  const Decoder& decoder_;
  py::object check_;
  py::object hash_other_;
  Py_hash_t hash_ = 0;
  std::vector<Key> keys_;
};

// Calls `add(total, side, value)` for each record of a frame of group_by_hash, where `total` starts
// as null for each key. Returns the pairs of a key and its total.
template <class Add>
py::list read_groups(const py::bytes& frame, const py::object& loads, const py::object& hasher,
                     Add add) {
  const Decoder decoder(loads);
  KeysOfHash keys(decoder, hasher);
  py::list result;
  for (Reader in(frame); !in.empty();) {
    keys.start(static_cast<Py_hash_t>(in.read<std::uint64_t>()));
    for (std::uint64_t left = in.read_size(); left > 0; --left) {
      Reader record(in.read<std::string_view>());
      const auto [side, bytes] = record.read<std::pair<std::uint8_t, std::string_view>>();
      py::object& total = keys.find_or_add(bytes).total;
      add(total, side, decoder.read(record));
    }
    for (const auto& key : keys.all()) result.append(pair_of(key.object, key.total));
  }
  return result;
}

py::list merge_groups(const py::bytes& frame, const py::object& loads, const py::object& hasher,
                      const py::object& merge) {
  return read_groups(frame, loads, hasher,
                     [&](py::object& total, std::size_t /*side*/, py::object value) {
                       total = total ? call(merge, total, value) : std::move(value);
                     });
}

// Gives each key its values. If `sides` is 0 they are one group, as in groupByKey, and otherwise a
// tuple with a group for each side, as in cogroup.
py::list list_groups(const py::bytes& frame, const py::object& loads, const py::object& hasher,
                     Py_ssize_t sides) {
  return read_groups(
      frame, loads, hasher, [&](py::object& total, Py_ssize_t side, const py::object& value) {
        if (!total) {
          total = sides == 0 ? new_group() : take(PyTuple_New(sides));
          for (Py_ssize_t i = 0; i < sides; ++i)
            PyTuple_SET_ITEM(total.ptr(), i, new_group().release().ptr());
        }
        if (side >= std::max<Py_ssize_t>(sides, 1)) throw_malformed();
        PyObject* const group = sides == 0 ? total.ptr() : PyTuple_GET_ITEM(total.ptr(), side);
        if (PyList_Append(group, value.ptr()) != 0) throw py::error_already_set();
      });
}

}  // namespace

void bind_keyed(py::module_& module) {
  module.def("portable_hash", &portable_hash);
  module.def("is_plain", [](py::handle key) { return is_plain(key.ptr()); });
  module.def("merge_groups", &merge_groups);
  module.def("list_groups", &list_groups);
  py::class_<PairPartitioner>(module, "Dealer")
      .def(py::init<std::int64_t, py::object, const py::object&, std::optional<std::uint8_t>, bool,
                    bool>())
      .def("next_frame", &PairPartitioner::next_frame);
  py::class_<Combiner>(module, "Combiner")
      .def(py::init<py::object, py::object, std::size_t>())
      .def("fill", &Combiner::fill);
}

}  // namespace iskra::detail::python
