// Reads the frames of group_by_hash (byte_groups.h) in a worker, and tells apart the keys that have
// one hash by Python's equality. It needs the GIL.
#include "python/native/byte_groups.h"
#include "python/native/keyed.h"

namespace iskra::detail::python {
namespace {

class GroupReader {
 public:
  // With `merge`, a key's values are merged into one. Otherwise they are listed: as one group if
  // `sides` is 0, as in groupByKey, and else as a tuple with a group for each side, as in cogroup.
  // `new_spool` makes a Spool of _operations/_spool.py, and `hasher` is a KeyHasher of _keys.py.
  GroupReader(const py::object& scope, const py::object& hasher, py::object merge, Py_ssize_t sides,
              py::object new_spool)
      : decoder_(scope),
        check_(hasher.attr("check")),
        hash_other_(hasher.attr("hash_other")),
        merge_(std::move(merge)),
        sides_(sides),
        new_spool_(std::move(new_spool)) {}

  // Returns the pairs of a key and what its values have become, for each hash that ends in this
  // frame.
  py::list read(const py::bytes& frame) {
    py::list result;
    for (Reader in(frame); !in.empty();) {
      const auto [hash, has_more] = in.read<GroupHead>();
      is_spooling_ |= has_more && merge_.is_none();
      for (std::uint64_t left = in.read_size(); left > 0; --left) {
        Reader record(in.read<std::string_view>());
        const auto [side, bytes] = record.read<std::pair<std::uint8_t, std::string_view>>();
        add(find_or_add(static_cast<Py_hash_t>(hash), bytes), side, record.rest());
      }
      if (is_spooling_) write_spools();
      if (has_more) {
        for (Key& key : keys_) key.keep_bytes();
        continue;
      }
      for (Key& key : keys_) result.append(pair_of(key.object, total_of(key)));
      keys_.clear();
      is_spooling_ = false;
    }
    return result;
  }

 private:
  // The values of one key and side that go to disk.
  struct Spooled {
    py::object spool;
    std::string waiting{};
    std::size_t count = 0;  // Of the values that wait.
  };

  struct Key {
    // Makes `bytes` outlive their frame.
    void keep_bytes() {
      if (!kept) bytes = std::string_view(py::bytes(kept = bytes_of(bytes)));
    }

    std::string_view bytes;
    py::object object;
    py::object total{};
    py::object kept{};
    std::vector<Spooled> sides{};
  };

  // Keys with equal bytes are equal without asking Python. That is right even for a NaN, because
  // the writer gives each key that equals nothing but itself a hash of its own.
  Key& find_or_add(Py_hash_t hash, std::string_view bytes) {
    if (const auto same = std::ranges::find(keys_, bytes, &Key::bytes); same != keys_.end())
      return *same;
    const std::size_t instances = decoder_.instances();
    py::object object = decoder_.read_whole(bytes);
    const auto equal = std::ranges::find_if(
        keys_, [&](const Key& known) { return are_equal(known.object, object); });
    if (equal != keys_.end()) return *equal;
    // Check for a key whose hash differs between processes. If two writers gave one key two hashes,
    // at least one of those differs from the hash that this reader computes.
    if (decoder_.instances() != instances && portable_hash(object, hash_other_) != hash)
      call(check_, object, decoder_.read_whole(bytes));
    return keys_.emplace_back(Key{bytes, std::move(object)});
  }

  void add(Key& key, Py_ssize_t side, std::string_view encoded_value) {
    if (is_spooling_) {
      while (std::ssize(key.sides) < std::max<Py_ssize_t>(sides_, 1))
        key.sides.push_back({call(new_spool_)});
      key.sides.at(side).waiting += encoded_value;
      ++key.sides[side].count;
      return;
    }
    py::object value = decoder_.read_whole(encoded_value);
    if (!merge_.is_none()) {
      key.total = key.total ? call_merge(merge_, key.object, key.total, value) : std::move(value);
      return;
    }
    if (!key.total) key.total = for_each_side([](Py_ssize_t /*side*/) { return new_group(); });
    if (sides_ != 0 && side >= sides_) throw_malformed();
    PyObject* const group = sides_ == 0 ? key.total.ptr() : PyTuple_GET_ITEM(key.total.ptr(), side);
    if (PyList_Append(group, value.ptr()) != 0) throw py::error_already_set();
  }

  void write_spools() {
    for (Key& key : keys_) {
      for (Spooled& side : key.sides) {
        if (side.count == 0) continue;
        side.spool.attr("add")(bytes_of(side.waiting), std::exchange(side.count, 0));
        side.waiting.clear();
      }
    }
  }

  py::object total_of(const Key& key) const {
    if (!is_spooling_) return key.total;
    return for_each_side([&](Py_ssize_t side) { return key.sides[side].spool.attr("group")(); });
  }

  template <class Make>
  [[nodiscard]] py::object for_each_side(const Make& make) const {
    if (sides_ == 0) return make(0);
    py::object groups = take(PyTuple_New(sides_));
    for (Py_ssize_t i = 0; i < sides_; ++i)
      PyTuple_SET_ITEM(groups.ptr(), i, make(i).release().ptr());
    return groups;
  }

  Decoder decoder_;
  py::object check_;
  py::object hash_other_;
  py::object merge_;
  Py_ssize_t sides_;
  py::object new_spool_;
  std::vector<Key> keys_;  // Those of the current hash.
  bool is_spooling_ = false;
};

}  // namespace

void bind_groups(py::module_& module) {
  py::class_<GroupReader>(module, "GroupReader")
      .def(py::init<const py::object&, const py::object&, py::object, Py_ssize_t, py::object>())
      .def("read", &GroupReader::read);
}

}  // namespace iskra::detail::python
