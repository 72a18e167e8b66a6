// Sorts Python's records with the engine's sorter, inside a worker. It needs the GIL.
//
// Numbers, strings, bytes, dates, and tuples and lists of them become sort bytes, as long as all
// keys have one type in each position. At the first key that does not, the records so far are
// finished as they began, and then they and the rest are sorted by Python's own `<`. Both sorts are
// stable, so keys that have an order, as NaNs do not, end up as `sorted` would put them.
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "engine/sorter.h"
#include "executor/blocks/block_file.h"
#include "python/native/library_values.h"

namespace iskra::detail::python {
namespace {

// What is sorted: a key's sort bytes, or nothing, and the encoded record.
using Keyed = std::pair<std::string_view, std::string_view>;

// The type that the keys have had in one position.
class KeyType {
 public:
  // Appends the key's sort bytes. Returns false if it has none, or has another type than before.
  bool add_bytes(PyObject* key, Buffer<char>& out, int depth = 0) {
    constexpr int kDeepest = 16;
    const Tag tag = tag_of(key);
    if (!tag_) tag_ = tag;
    if (tag != tag_ || depth > kDeepest) return false;
    if (tag != Tag::kTuple && tag != Tag::kList) return add_atom(tag, key, out);
    const std::span items(PySequence_Fast_ITEMS(key), Py_SIZE(key));
    parts_.resize(std::max(parts_.size(), items.size()));
    for (std::size_t i = 0; i < items.size(); ++i) {
      add_sort_number(out, 1, 1);
      if (!parts_[i].add_bytes(items[i], out, depth + 1)) return false;
    }
    add_sort_number(out, 0, 1);
    return true;
  }

 private:
  static Tag tag_of(PyObject* key) {
    PyTypeObject* const type = Py_TYPE(key);
    if (type == &PyLong_Type || type == &PyBool_Type) return Tag::kInt64;
    if (type == &PyUnicode_Type) return Tag::kString;
    if (type == &PyFloat_Type) return Tag::kFloat;
    if (type == &PyBytes_Type) return Tag::kBytes;
    if (type == &PyList_Type) return Tag::kList;
    if (PyTuple_Check(key) && type->tp_richcompare == PyTuple_Type.tp_richcompare)
      return Tag::kTuple;
    return library_tag(type);
  }

  static bool add_atom(Tag tag, PyObject* key, Buffer<char>& out) {
    switch (tag) {
      case Tag::kInt64: {
        int overflow = 0;
        add_sort_number(out, sort_prefix(PyLong_AsLongLongAndOverflow(key, &overflow)), 8);
        return overflow == 0;
      }
      case Tag::kFloat:
        add_sort_number(out, sort_prefix(PyFloat_AS_DOUBLE(key) + 0.0), 8);
        return !std::isnan(PyFloat_AS_DOUBLE(key));
      case Tag::kString: {
        Py_ssize_t size = 0;
        const char* const text = PyUnicode_AsUTF8AndSize(key, &size);
        // A string that holds a surrogate has no UTF-8, so Python's own order must sort it.
        if (text == nullptr) PyErr_Clear();
        if (text != nullptr) add_sort_text(out, {text, static_cast<std::size_t>(size)});
        return text != nullptr;
      }
      case Tag::kBytes:
        add_sort_text(out, py::reinterpret_borrow<py::bytes>(key));
        return true;
      case Tag::kDate:
        add_sort_text(out, big_endian(reinterpret_cast<PyDateTime_Date*>(key)->data));
        return true;
      case Tag::kDatetime:
        add_sort_text(out, big_endian(reinterpret_cast<PyDateTime_DateTime*>(key)->data));
        return PyDateTime_DATE_GET_TZINFO(key) == Py_None;
      default:
        return false;
    }
  }

  // Python holds a time's fields from the year down, each with its high byte first.
  template <class Fields>
  static std::string_view big_endian(const Fields& fields) {
    return {reinterpret_cast<const char*>(fields), sizeof fields};
  }

  std::optional<Tag> tag_;
  std::vector<KeyType> parts_;
};

// What both sorts of one partition share.
struct Pairs {
  [[nodiscard]] py::object key_of(py::handle pair) const {
    py::object key = pair[py::int_(0)];
    return key_function.is_none() ? key : call(key_function, key);
  }

  py::object iterator;
  py::object key_function;
  Decoder decoder;
  Encoder encoder{};
  py::object unsortable{};  // The first pair whose key has no sort bytes, until it is taken.
};

// Frames of Keyed. With `makes_bytes`, it ends before the first pair that it cannot make them for.
// Without, it gives the frames of `earlier` first.
class KeyedFrames final : public Stream {
 public:
  KeyedFrames(Pairs& pairs, bool makes_bytes, StreamPtr earlier = nullptr)
      : pairs_(pairs), makes_bytes_(makes_bytes), earlier_(std::move(earlier)) {}

  RawBatch next() override {
    if (earlier_) {
      if (const RawBatch frame = earlier_->next(); frame.size != 0) return frame;
      earlier_.reset();
    }
    frame_.clear();
    while (frame_.size() < kBatchBytes && !(makes_bytes_ && pairs_.unsortable)) {
      py::object pair = std::exchange(pairs_.unsortable, {});
      if (!pair) pair = next_of(pairs_.iterator);
      if (!pair) break;
      key_.clear();
      if (makes_bytes_ && !type_.add_bytes(pairs_.key_of(pair).ptr(), key_)) {
        pairs_.unsortable = std::move(pair);
        break;
      }
      record_.clear();
      pairs_.encoder.write(pair, record_);
      frame_.write(Keyed({key_.data(), key_.size()}, record_.bytes()));
    }
    return as_frame(frame_.bytes());
  }

 private:
  Pairs& pairs_;
  bool makes_bytes_;
  StreamPtr earlier_;
  KeyType type_;
  Buffer<char> key_;
  Writer record_;
  Writer frame_;
};

// A stream whose first frame has been pulled already.
class Resumed final : public Stream {
 public:
  explicit Resumed(StreamPtr frames) : frames_(std::move(frames)), first_(frames_->next()) {}

  RawBatch next() override { return std::exchange(is_started_, true) ? frames_->next() : first_; }

 private:
  StreamPtr frames_;
  RawBatch first_;
  bool is_started_ = false;
};

class ObjectSortRecords final : public SortRecords {
 public:
  explicit ObjectSortRecords(Pairs& pairs) : SortRecords(Ties::kByDecoded), pairs_(pairs) {}

  void add(std::string_view frame) override {
    // A key may keep all of its record alive, as objects that are larger than their encoding.
    constexpr std::size_t kObjectBytesPerByte = 2;
    constexpr std::size_t kBytesPerKey = 200;
    for (Reader in(frame); !in.empty();) {
      const Reader before = in;
      const std::string_view record = in.read<Keyed>().second;
      keys_.push_back(pairs_.key_of(pairs_.decoder.read_whole(record)));
      key_bytes_ += kBytesPerKey + kObjectBytesPerByte * record.size();
      add_record(before, in, keys_.size() - 1, 0);
    }
  }

  bool less(std::uint32_t number, const SortRecords& other, std::uint32_t other_number) override {
    return keys_[number] < static_cast<const ObjectSortRecords&>(other).keys_[other_number];
  }

  [[nodiscard]] std::size_t decoded_bytes() const override { return key_bytes_; }
  void clear_decoded() override {
    keys_.clear();
    key_bytes_ = 0;
  }

 private:
  Pairs& pairs_;
  std::vector<py::object> keys_;
  std::size_t key_bytes_ = 0;
};

class SortedPairs {
 public:
  // The pairs are ordered by `key_function` of their keys, or by those keys if it is None. Spill
  // files go into the folder `scratch`.
  SortedPairs(py::object pairs, py::object key_function, bool ascending, std::size_t memory,
              std::string scratch, const py::object& scope)
      : pairs_{std::move(pairs), std::move(key_function), Decoder(scope)},
        scratch_(std::move(scratch)) {
    SortSetting setting{.ascending = ascending,
                        .memory = memory,
                        .new_spill_file = [this] { return new_spill_file(); },
                        .check_cancelled = [] {}};  // A cancelled task's worker is killed.
    setting.make_records = [] {
      return make_new<ByteSortRecords<std::string, std::string>, SortRecords>(Less{});
    };
    sorted_ = make_new<Resumed>(sort_frames(setting, make_new<KeyedFrames>(pairs_, true)));
    if (!pairs_.unsortable) return;
    setting.make_records = [this] { return make_new<ObjectSortRecords, SortRecords>(pairs_); };
    sorted_ = sort_frames(setting, make_new<KeyedFrames>(pairs_, false, std::move(sorted_)));
  }

  // Returns the next few pairs, or none at the end.
  py::list next() {
    py::list records;
    for (Reader in(as_text(sorted_->next())); !in.empty();)
      records.append(pairs_.decoder.read_whole(in.read<Keyed>().second));
    return records;
  }

 private:
  std::shared_ptr<BlockWriter> new_spill_file() {
    const std::string path = fmt::format("{}/python-sort-{}", scratch_, getpid());
    return std::make_shared<BlockFileWriter>(
        SpillableFile::create(path, SpillableFile::Naming::kAnonymous), 1, kBatchBytes, false,
        spilled_bytes_);
  }

  Pairs pairs_;
  std::string scratch_;
  std::uint64_t spilled_bytes_ = 0;
  StreamPtr sorted_;
};

}  // namespace

void bind_sorting(py::module_& module) {
  py::class_<SortedPairs>(module, "SortedPairs")
      .def(py::init<const py::iterator&, py::object, bool, std::size_t, std::string,
                    const py::object&>())
      .def("next", &SortedPairs::next);
}

}  // namespace iskra::detail::python
