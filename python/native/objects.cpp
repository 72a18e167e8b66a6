// Encodes and decodes Python objects in the format of tags.h.
#include "python/native/objects.h"

#include <iskra/detail/engine/batch.h>

#include <unordered_set>

#include "python/native/library_values.h"

namespace iskra::detail::python {
namespace {

// The Python objects that _pickling.py passes to set_hooks. Their references are never released.
struct Hooks {
  py::handle dumps;
  py::handle group_type;
  py::handle describe_class;
  py::handle find_class;
} hooks;

using Shape = ClassLayout::Shape;

PyTypeObject* group_type() { return reinterpret_cast<PyTypeObject*>(hooks.group_type.ptr()); }

// Writes a record that is a tree of known values. Only exact types count, since a subclass must
// come back as itself.
class Encoding {
 public:
  Encoding(Encoder& encoder, Writer& out) : encoder_(encoder), out_(out) {}

  // Returns false if the record is not such a tree, and must be pickled whole. That includes a
  // record that holds one mutable object twice, since only a pickle preserves that sharing.
  // `is_shared` says whether the record may also reach `object` by another path.
  bool write(PyObject* object, int depth = 0, bool is_shared = false) {
    constexpr int kDeepest = 48;
    PyTypeObject* const type = Py_TYPE(object);
    if (depth > kDeepest) return false;
    if (type == &PyTuple_Type) return write_elements(Tag::kTuple, object, depth, is_shared);
    if (type != &PyList_Type && type != &PyDict_Type && type != group_type()) {
      const std::optional<bool> is_written = write_atom(object);
      return is_written ? *is_written : write_other(object, depth, is_shared);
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

  // Returns nothing if the object is no number, string, bytes or None.
  std::optional<bool> write_atom(PyObject* object) {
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
      return std::nullopt;
    }
    return true;
  }

  bool write_other(PyObject* object, int depth, bool is_shared) {
    if (const Tag tag = library_tag(Py_TYPE(object)); tag != Tag::kPickle) {
      return (tag != Tag::kNumpyArray || !is_shared || is_first_visit(object)) &&
             write_library_value(tag, object, out_);
    }
    const ClassLayout& layout = encoder_.layout_of(Py_TYPE(object));
    if (layout.shape == Shape::kPickled) return false;
    if (layout.shape == Shape::kRow) return write_row(object, depth, is_shared);
    write_tagged(out_, Tag::kInstance, layout.name);
    if (layout.shape == Shape::kEnum) return write(py::getattr(object, "_name_").ptr());
    if (layout.shape == Shape::kTuple) {
      return Py_SIZE(object) == Py_SIZE(layout.fields.ptr()) && has_no_attributes(object) &&
             write_each(object, depth, is_shared);
    }
    if (is_shared && !is_first_visit(object)) return false;
    return layout.shape == Shape::kDict ? write_attributes(layout, object, depth, is_shared)
                                        : write_slots(layout, object, depth, is_shared);
  }

  static py::object attributes_of(PyObject* object) {
    return take(PyObject_GenericGetDict(object, nullptr));
  }
  static bool has_no_attributes(PyObject* object) {
    return Py_TYPE(object)->tp_dictoffset == 0 || py::len(attributes_of(object)) == 0;
  }

  // The instance must have its class's fields as its attributes, in their order, and no others.
  bool write_attributes(const ClassLayout& layout, PyObject* object, int depth, bool is_shared) {
    const py::object attributes = attributes_of(object);
    if (PyDict_GET_SIZE(attributes.ptr()) != Py_SIZE(layout.fields.ptr())) return false;
    Py_ssize_t at = 0;
    for (const py::handle field : layout.fields) {
      PyObject* name = nullptr;
      PyObject* value = nullptr;
      if (PyDict_Next(attributes.ptr(), &at, &name, &value) == 0 || !are_equal(name, field) ||
          !write_part(value, depth, is_shared)) {
        return false;
      }
    }
    return true;
  }

  bool write_slots(const ClassLayout& layout, PyObject* object, int depth, bool is_shared) {
    for (const py::handle field : layout.fields) {
      PyObject* const value = PyObject_GenericGetAttr(object, field.ptr());
      if (value == nullptr) {  // The slot is not set.
        PyErr_Clear();
        return false;
      }
      Py_DECREF(value);  // The instance holds it too.
      if (!write_part(value, depth, is_shared)) return false;
    }
    return true;
  }

  bool write_row(PyObject* row, int depth, bool is_shared) {
    PyObject* const names = PyDict_GetItemString(attributes_of(row).ptr(), "__fields__");
    if (names == nullptr || !PyList_CheckExact(names)) return false;
    Writer encoded_names;
    for (const py::handle name : py::reinterpret_borrow<py::list>(names)) {
      if (!PyUnicode_CheckExact(name.ptr())) return false;
      encoded_names.write(utf8_of(name));
    }
    write_tagged(out_, Tag::kRow, encoded_names.bytes());
    out_.write_size(Py_SIZE(row));
    return write_each(row, depth, is_shared);
  }

  bool write_elements(Tag tag, PyObject* sequence, int depth, bool is_shared) {
    out_.write(tag);
    out_.write_size(Py_SIZE(sequence));
    return write_each(sequence, depth, is_shared);
  }

  bool write_each(PyObject* sequence, int depth, bool is_shared) {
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

  Encoder& encoder_;
  Writer& out_;
  PyObject* first_visited_ = nullptr;
  std::unique_ptr<std::unordered_set<PyObject*>> visited_;
};

// Encodes the next records of an iterator into a frame. The frame is empty at the iterator's end.
py::bytes next_frame(const py::iterator& records) {
  Encoder encoder;
  Writer frame;
  while (frame.size() < kBatchBytes) {
    const py::object record = next_of(records);
    if (!record) break;
    encoder.write(record, frame);
  }
  return bytes_of(frame.bytes());
}

py::list decode_frame(const py::bytes& frame, const py::object& loads,
                      const py::object& named_class) {
  Decoder decoder(loads, named_class);
  py::list records;
  for (Reader in(frame); !in.empty();) records.append(decoder.read(in));
  return records;
}

PyTypeObject* as_type(py::handle type) { return reinterpret_cast<PyTypeObject*>(type.ptr()); }

}  // namespace

py::object pair_from(py::object record, bool trims) {
  if (!PyTuple_Check(record.ptr())) record = take(PySequence_Tuple(record.ptr()));
  if (Py_SIZE(record.ptr()) == 2 || (trims && Py_SIZE(record.ptr()) > 2)) return record;
  throw py::value_error("this operation needs pairs of a key and a value, and a record has " +
                        std::to_string(Py_SIZE(record.ptr())) + " elements");
}

ClassLayout::ClassLayout(const py::tuple& described)
    : shape(Shape{described[0].cast<std::uint8_t>()}),
      type(described[1]),
      name(described[2].cast<std::string>()),
      fields(described[3]) {}

const ClassLayout& Encoder::layout_of(PyTypeObject* type) {
  const py::handle wanted(reinterpret_cast<PyObject*>(type));
  for (const ClassLayout& layout : layouts_) {
    if (layout.type.is(wanted)) return layout;
  }
  return layouts_.emplace_back(call(hooks.describe_class, wanted));
}

void Encoder::write(py::handle record, Writer& out) {
  constexpr std::size_t kMostLayouts = 64;  // A task may make a class for each record.
  if (layouts_.size() > kMostLayouts) layouts_.clear();
  const std::size_t start = out.size();
  if (Encoding(*this, out).write(record.ptr())) return;
  out.truncate(start);
  write_tagged(out, Tag::kPickle, py::bytes(call(hooks.dumps, record)));
}

RowMaker::RowMaker(const py::list& names)
    : type_(py::module_::import("iskra.sql.types").attr("Row")) {
  attributes_["__fields__"] = names;
}

py::object RowMaker::make(Py_ssize_t size) const {
  py::object row = take(PyType_GenericAlloc(as_type(type_), size));
  if (PyObject_GenericSetDict(row.ptr(), attributes_.ptr(), nullptr) != 0)
    throw py::error_already_set();
  return row;
}

py::object Decoder::filled(py::object sequence, Reader& in) {
  for (PyObject*& item : std::span(PySequence_Fast_ITEMS(sequence.ptr()), Py_SIZE(sequence.ptr())))
    item = read(in).release().ptr();
  return sequence;
}

py::object Decoder::read_group(Reader& in) {
  py::object group = new_group();
  if (PyList_SetSlice(group.ptr(), 0, 0, filled(take(PyList_New(read_count(in))), in).ptr()) != 0)
    throw py::error_already_set();
  return group;
}

py::object Decoder::read_dict(Reader& in) {
  py::dict dict;
  for (Py_ssize_t left = read_count(in); left > 0; --left) {
    const py::object key = read(in);
    dict[key] = read(in);
  }
  return dict;
}

// Like a pickle, this calls neither __init__ nor __setattr__.
py::object Decoder::read_instance(Reader& in) {
  const auto name = in.read<std::string_view>();
  const auto known = std::ranges::find(layouts_, name, &ClassLayout::name);
  const ClassLayout& layout =
      known != layouts_.end()
          ? *known
          : layouts_.emplace_back(call(hooks.find_class, string_of(name), named_class_));
  ++instances_;
  if (layout.shape == Shape::kEnum) return layout.type.attr("_member_map_")[read(in)];
  PyTypeObject* const type = as_type(layout.type);
  if (layout.shape == Shape::kTuple)
    return filled(take(PyType_GenericAlloc(type, Py_SIZE(layout.fields.ptr()))), in);
  py::object instance = take(PyBaseObject_Type.tp_new(type, py::tuple().ptr(), nullptr));
  for (const py::handle field : layout.fields) {
    if (PyObject_GenericSetAttr(instance.ptr(), field.ptr(), read(in).ptr()) != 0)
      throw py::error_already_set();
  }
  return instance;
}

py::object Decoder::read_row(Reader& in) {
  const auto encoded_names = in.read<std::string_view>();
  auto maker = rows_.find(encoded_names);
  if (maker == rows_.end()) {
    py::list names;
    for (Reader each(encoded_names); !each.empty();)
      names.append(string_of(each.read<std::string_view>()));
    maker = rows_.try_emplace(std::string(encoded_names), names).first;
  }
  return filled(maker->second.make(read_count(in)), in);
}

py::object Decoder::read(Reader& in) {
  const auto tag = in.read<Tag>();
  switch (tag) {
      // clang-format off
    case Tag::kNone: return py::none();
    case Tag::kFalse: case Tag::kTrue: return py::bool_(tag == Tag::kTrue);
    case Tag::kInt32: return take(PyLong_FromLong(in.read<std::int32_t>()));
    case Tag::kInt64: return take(PyLong_FromLongLong(in.read<std::int64_t>()));
    case Tag::kFloat: return take(PyFloat_FromDouble(in.read<double>()));
    case Tag::kString: return string_of(in.read<std::string_view>());
    case Tag::kBytes: return bytes_of(in.read<std::string_view>());
    case Tag::kTuple: return filled(take(PyTuple_New(read_count(in))), in);
    case Tag::kList: return filled(take(PyList_New(read_count(in))), in);
    case Tag::kGroup: return read_group(in);
    case Tag::kDict: return read_dict(in);
    case Tag::kInstance: return read_instance(in);
    case Tag::kRow: return read_row(in);
    case Tag::kDate: case Tag::kDatetime: case Tag::kTimedelta: case Tag::kDecimal:
    case Tag::kNumpyScalar: case Tag::kNumpyArray: return read_library_value(tag, in);
      // clang-format on
    case Tag::kPickle:
      ++instances_;
      return call(loads_, bytes_of(in.read<std::string_view>()));
  }
  throw_malformed();
}

py::object new_group() { return take(group_type()->tp_alloc(group_type(), 0)); }

void bind_objects(py::module_& module) {
  module.def("set_hooks", [](py::object dumps, py::type group, py::object describe_class,
                             py::object find_class) {
    hooks = {dumps.release(), group.release(), describe_class.release(), find_class.release()};
  });
  module.def("next_frame", &next_frame);
  module.def("decode", &decode_frame);
}

}  // namespace iskra::detail::python
