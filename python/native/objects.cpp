// Encodes and decodes Python objects in the format of tags.h.
#include "python/native/objects.h"

#include <iskra/detail/engine/batch.h>

#include <unordered_set>

namespace iskra::detail::python {
namespace {

// The Python objects that _pickling.py passes to set_hooks. Their references are never released.
struct Hooks {
  py::handle dumps;
  py::handle group_type;
} hooks;

PyTypeObject* group_type() { return reinterpret_cast<PyTypeObject*>(hooks.group_type.ptr()); }

// Writes a record that is a tree of built-in values. Only exact types count, since a subclass must
// come back as itself. No code of the user's runs meanwhile.
class Encoding {
 public:
  explicit Encoding(Writer& out) : out_(out) {}

  // Returns false if the record is not such a tree, and must be pickled whole. That includes a
  // record that holds one list or dict twice, since only a pickle preserves that sharing.
  // `is_shared` says whether the record may also reach `object` by another path.
  bool write(PyObject* object, int depth = 0, bool is_shared = false) {
    constexpr int kDeepest = 48;
    const PyTypeObject* const type = Py_TYPE(object);
    if (depth > kDeepest) return false;
    if (type == &PyTuple_Type) return write_elements(Tag::kTuple, object, depth, is_shared);
    if (type != &PyList_Type && type != &PyDict_Type && type != group_type()) {
      return write_atom(object);
    }
    if (is_shared && !is_first_visit(object)) return false;
    if (type == &PyDict_Type) return write_dict(object, depth, is_shared);
    return write_elements(type == &PyList_Type ? Tag::kList : Tag::kGroup, object, depth,
                          is_shared);
  }

 private:
  // Most records have one shared container at most, and so need no set.
  bool is_first_visit(PyObject* container) {
    if (first_visited_ == nullptr) {
      first_visited_ = container;
      return true;
    }
    if (!visited_) visited_ = std::make_unique<std::unordered_set<PyObject*>>();
    return container != first_visited_ && visited_->insert(container).second;
  }

  bool write_part(PyObject* part, int depth, bool is_shared) {
    return write(part, depth + 1, is_shared || Py_REFCNT(part) > 1);
  }

  bool write_atom(PyObject* object) {
    const PyTypeObject* const type = Py_TYPE(object);
    if (type == &PyLong_Type) {
      int overflow = 0;
      const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
      if (overflow != 0) return false;
      write_tagged(out_, number);
    } else if (type == &PyUnicode_Type) {
      Py_ssize_t size = 0;
      const char* const text = PyUnicode_AsUTF8AndSize(object, &size);
      if (text == nullptr) {  // The string holds a surrogate, which UTF-8 cannot encode.
        PyErr_Clear();
        return false;
      }
      write_tagged(out_, Tag::kString, {text, static_cast<std::size_t>(size)});
    } else if (type == &PyFloat_Type) {
      out_.write(std::pair(Tag::kFloat, PyFloat_AS_DOUBLE(object)));
    } else if (type == &PyBytes_Type) {
      write_tagged(out_, Tag::kBytes,
                   {PyBytes_AS_STRING(object), static_cast<std::size_t>(Py_SIZE(object))});
    } else if (object == Py_None || type == &PyBool_Type) {
      out_.write(object == Py_None ? Tag::kNone : object == Py_True ? Tag::kTrue : Tag::kFalse);
    } else {
      return false;
    }
    return true;
  }

  bool write_elements(Tag tag, PyObject* sequence, int depth, bool is_shared) {
    out_.write(tag);
    out_.write_size(Py_SIZE(sequence));
    for (Py_ssize_t i = 0; i < Py_SIZE(sequence); ++i) {
      if (!write_part(PySequence_Fast_GET_ITEM(sequence, i), depth, is_shared)) return false;
    }
    return true;
  }

  bool write_dict(PyObject* dict, int depth, bool is_shared) {
    out_.write(Tag::kDict);
    out_.write_size(PyDict_GET_SIZE(dict));
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value) != 0;) {
      if (!write_part(key, depth, is_shared) || !write_part(value, depth, is_shared)) return false;
    }
    return true;
  }

  Writer& out_;
  PyObject* first_visited_ = nullptr;
  std::unique_ptr<std::unordered_set<PyObject*>> visited_;
};

Py_ssize_t read_count(Reader& in) {
  const std::uint64_t count = in.read_size();
  if (count > in.rest().size()) throw_malformed();
  return static_cast<Py_ssize_t>(count);
}

// Encodes the next records of an iterator into a frame. The frame is empty at the iterator's end.
py::bytes next_frame(const py::iterator& records) {
  Writer frame;
  Writer encoded_record;
  while (frame.size() < kBatchBytes) {
    const py::object record = next_of(records);
    if (!record) break;
    encoded_record.clear();
    encode(record, encoded_record);
    frame.write_bytes(encoded_record.bytes());
  }
  return bytes_of(frame.bytes());
}

py::list decode_frame(const py::bytes& frame, const py::object& loads) {
  const Decoder decoder(loads);
  py::list records;
  for (Reader in(frame); !in.empty();) records.append(decoder.read(in));
  return records;
}

}  // namespace

void encode(py::handle object, Writer& out) {
  const std::size_t start = out.size();
  if (Encoding(out).write(object.ptr())) return;
  // Discard what Encoding wrote before it gave up, and pickle the whole record instead.
  const std::string earlier(out.bytes().substr(0, start));
  out.clear();
  out.write_bytes(earlier);
  write_tagged(out, Tag::kPickle, py::bytes(call(hooks.dumps, object)));
}

py::object Decoder::read_sequence(Reader& in, PyObject* (*make)(Py_ssize_t)) const {
  const Py_ssize_t size = read_count(in);
  py::object sequence = take(make(size));
  for (Py_ssize_t i = 0; i < size; ++i)
    PySequence_Fast_ITEMS(sequence.ptr())[i] = read(in).release().ptr();
  return sequence;
}

py::object Decoder::read_group(Reader& in) const {
  py::object group = new_group();
  if (PyList_SetSlice(group.ptr(), 0, 0, read_sequence(in, &PyList_New).ptr()) != 0) {
    throw py::error_already_set();
  }
  return group;
}

py::object Decoder::read_dict(Reader& in) const {
  py::dict dict;
  for (Py_ssize_t left = read_count(in); left > 0; --left) {
    const py::object key = read(in);
    dict[key] = read(in);
  }
  return dict;
}

py::object Decoder::read(Reader& in) const {
  const auto tag = in.read<Tag>();
  switch (tag) {
      // clang-format off
    case Tag::kNone: return py::none();
    case Tag::kFalse: case Tag::kTrue: return py::bool_(tag == Tag::kTrue);
    case Tag::kInt32: return take(PyLong_FromLong(in.read<std::int32_t>()));
    case Tag::kInt64: return take(PyLong_FromLongLong(in.read<std::int64_t>()));
    case Tag::kFloat: return take(PyFloat_FromDouble(in.read<double>()));
    case Tag::kBytes: return bytes_of(in.read<std::string_view>());
    case Tag::kTuple: return read_sequence(in, &PyTuple_New);
    case Tag::kList: return read_sequence(in, &PyList_New);
    case Tag::kGroup: return read_group(in);
    case Tag::kDict: return read_dict(in);
    case Tag::kPickle: return call(loads_, bytes_of(in.read<std::string_view>()));
      // clang-format on
    case Tag::kString: {
      // A file's text may not be valid UTF-8. Bad bytes are replaced, as they are in Spark.
      const auto text = in.read<std::string_view>();
      return take(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    }
  }
  throw_malformed();
}

py::object new_group() { return take(group_type()->tp_alloc(group_type(), 0)); }

void bind_objects(py::module_& module) {
  module.def("set_hooks",
             [](py::object dumps, py::type group) { hooks = {dumps.release(), group.release()}; });
  module.def("next_frame", &next_frame);
  module.def("decode", &decode_frame);
}

}  // namespace iskra::detail::python
