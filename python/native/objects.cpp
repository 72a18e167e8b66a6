#include "python/native/objects.h"

#include <iskra/detail/batch.h>

namespace iskra::detail::python {
namespace {

// From _pickling.py. They are never released.
struct Hooks {
  py::handle dumps;
  py::handle loads;
  py::handle group_type;
} hooks;

PyTypeObject* group_type() { return reinterpret_cast<PyTypeObject*>(hooks.group_type.ptr()); }

// Only exact types are encoded here, since a subclass must come back as itself.
class Encoding {
 public:
  explicit Encoding(Writer& out) : out_(out) {}

  // Returns false for what may hold itself, which only pickle can follow.
  bool write(PyObject* object, int depth = 0) {
    constexpr int kDeepest = 48;
    const PyTypeObject* const type = Py_TYPE(object);
    if (depth > kDeepest) return false;
    if (type == &PyTuple_Type) return write_elements(Tag::kTuple, object, depth);
    if (type == &PyList_Type) return write_elements(Tag::kList, object, depth);
    if (type == group_type()) return write_elements(Tag::kGroup, object, depth);
    if (type == &PyDict_Type) return write_dict(object, depth);
    if (!write_atom(object)) write_pickle(object);
    return true;
  }

  void write_pickle(PyObject* object) {
    write_tagged(out_, Tag::kPickle, py::bytes(call(hooks.dumps, py::handle(object))));
  }

 private:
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
      if (text == nullptr) return PyErr_Clear(), false;  // It holds a surrogate.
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

  // Pickling an element runs the user's code, which could change the container.
  bool write_elements(Tag tag, PyObject* sequence, int depth) {
    const Py_ssize_t size = Py_SIZE(sequence);
    out_.write(tag);
    out_.write_size(size);
    for (Py_ssize_t i = 0; i < size; ++i) {
      const auto element =
          py::reinterpret_borrow<py::object>(PySequence_Fast_GET_ITEM(sequence, i));
      if (!write(element.ptr(), depth + 1) || Py_SIZE(sequence) != size) return false;
    }
    return true;
  }

  bool write_dict(PyObject* dict, int depth) {
    const py::object copy = take(PyDict_Copy(dict));
    out_.write(Tag::kDict);
    out_.write_size(PyDict_GET_SIZE(copy.ptr()));
    PyObject* key = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; PyDict_Next(copy.ptr(), &at, &key, &value) != 0;) {
      if (!write(key, depth + 1) || !write(value, depth + 1)) return false;
    }
    return true;
  }

  Writer& out_;
};

Py_ssize_t read_count(Reader& in) {
  const std::uint64_t count = in.read_size();
  if (count > in.rest().size()) throw_malformed();
  return static_cast<Py_ssize_t>(count);
}

py::object decode_sequence(Reader& in, PyObject* (*make)(Py_ssize_t)) {
  const Py_ssize_t size = read_count(in);
  py::object sequence = take(make(size));
  for (Py_ssize_t i = 0; i < size; ++i)
    PySequence_Fast_ITEMS(sequence.ptr())[i] = decode(in).release().ptr();
  return sequence;
}

py::object decode_group(Reader& in) {
  py::object group = new_group();
  if (PyList_SetSlice(group.ptr(), 0, 0, decode_sequence(in, &PyList_New).ptr()) != 0) {
    throw py::error_already_set();
  }
  return group;
}

py::object decode_dict(Reader& in) {
  py::dict dict;
  for (Py_ssize_t left = read_count(in); left > 0; --left) {
    const py::object key = decode(in);
    dict[key] = decode(in);
  }
  return dict;
}

// The next records of an iterator as a frame, which is empty at the end.
py::bytes next_frame(const py::iterator& records) {
  Writer frame;
  while (frame.size() < kBatchBytes) {
    const py::object record = next_of(records);
    if (!record) break;
    encode(record, frame);
  }
  return bytes_of(frame.bytes());
}

py::list decode_frame(const py::bytes& frame) {
  py::list records;
  for (Reader in(frame); !in.empty();) records.append(decode(in));
  return records;
}

}  // namespace

void encode(py::handle object, Writer& out) {
  const std::size_t start = out.size();
  Encoding encoding(out);
  if (encoding.write(object.ptr())) return;
  const std::string earlier(out.bytes().substr(0, start));
  out.clear();
  out.write_bytes(earlier);
  encoding.write_pickle(object.ptr());
}

py::object decode(Reader& in) {
  const auto tag = in.read<Tag>();
  switch (tag) {
      // clang-format off
    case Tag::kNone: return py::none();
    case Tag::kFalse: case Tag::kTrue: return py::bool_(tag == Tag::kTrue);
    case Tag::kInt32: return take(PyLong_FromLong(in.read<std::int32_t>()));
    case Tag::kInt64: return take(PyLong_FromLongLong(in.read<std::int64_t>()));
    case Tag::kFloat: return take(PyFloat_FromDouble(in.read<double>()));
    case Tag::kBytes: return bytes_of(in.read<std::string_view>());
    case Tag::kTuple: return decode_sequence(in, &PyTuple_New);
    case Tag::kList: return decode_sequence(in, &PyList_New);
    case Tag::kGroup: return decode_group(in);
    case Tag::kDict: return decode_dict(in);
    case Tag::kPickle: return call(hooks.loads, bytes_of(in.read<std::string_view>()));
      // clang-format on
    case Tag::kString: {
      // A file's text may be no UTF-8, and Spark replaces that too.
      const auto text = in.read<std::string_view>();
      return take(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    }
  }
  throw_malformed();
}

py::object new_group() { return take(group_type()->tp_alloc(group_type(), 0)); }

void bind_objects(py::module_& module) {
  module.def("set_hooks", [](py::object dumps, py::object loads, py::type group) {
    hooks = {dumps.release(), loads.release(), group.release()};
  });
  module.def("next_frame", &next_frame);
  module.def("decode", &decode_frame);
}

}  // namespace iskra::detail::python
