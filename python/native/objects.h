// Converts between Python objects and their encoding (tags.h), with a few helpers for Python's C
// API. The caller of anything here must hold the GIL.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <deque>

#include "python/native/tags.h"

namespace iskra::detail::python {

namespace py = pybind11;

// Takes over a new reference, or throws Python's error.
inline py::object take(PyObject* object) {
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(object);
}

// Returns the iterator's next item, or a null object at its end.
inline py::object next_of(const py::handle& iterator) {
  PyObject* const item = PyIter_Next(iterator.ptr());
  return item == nullptr && PyErr_Occurred() == nullptr ? py::object() : take(item);
}

template <class... Objects>
py::object call(py::handle function, const Objects&... arguments) {
  std::array<PyObject*, sizeof...(arguments) + 1> slots{nullptr, arguments.ptr()...};
  return take(PyObject_Vectorcall(function.ptr(), slots.data() + 1,
                                  sizeof...(arguments) | PY_VECTORCALL_ARGUMENTS_OFFSET, nullptr));
}

// Calls a user's function that combines two values of a key. Its exception gets a note with that
// key, which after a shuffle is all that leads to the records.
inline py::object call_merge(py::handle merge, py::handle key, py::handle total,
                             py::handle value) try {
  return call(merge, total, value);
} catch (const py::error_already_set& error) {
  const py::object text = py::module_::import("reprlib").attr("repr")(key);
  error.value().attr("add_note")(py::str("while combining the values of the key {}").format(text));
  throw;
}

inline py::object pair_of(py::handle first, py::handle second) {
  py::object pair = take(PyTuple_New(2));
  PyTuple_SET_ITEM(pair.ptr(), 0, first.inc_ref().ptr());
  PyTuple_SET_ITEM(pair.ptr(), 1, second.inc_ref().ptr());
  return pair;
}

// Returns the record as a tuple of a key and a value, or throws ValueError. With `trims`, the tuple
// may have further elements, which are ignored.
py::object pair_from(py::object record, bool trims = false);
inline py::handle first_of(py::handle pair) { return PyTuple_GET_ITEM(pair.ptr(), 0); }
inline py::handle second_of(py::handle pair) { return PyTuple_GET_ITEM(pair.ptr(), 1); }

inline bool are_equal(py::handle a, py::handle b) {
  if (a.is(b)) return true;
  const auto is_ascii = [](PyObject* object) {
    return PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object);
  };
  if (!is_ascii(a.ptr()) || !is_ascii(b.ptr())) return a.equal(b);
  const auto text_of = [](PyObject* object) {
    return std::string_view(static_cast<const char*>(PyUnicode_DATA(object)),
                            PyUnicode_GET_LENGTH(object));
  };
  return text_of(a.ptr()) == text_of(b.ptr());
}

inline py::bytes bytes_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

// A file's text may not be valid UTF-8. Bad bytes are replaced, as they are in Spark.
inline py::object string_of(std::string_view text) {
  return take(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

// The result lives as long as the string. Throws Python's error if that holds a surrogate.
inline std::string_view utf8_of(py::handle string) {
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw py::error_already_set();
  return {text, static_cast<std::size_t>(size)};
}

// Reads a number of things that each take a byte at least.
inline Py_ssize_t read_count(Reader& in) {
  const std::uint64_t count = in.read_size();
  if (count > in.rest().size()) throw_malformed();
  return static_cast<Py_ssize_t>(count);
}

// How the instances of a class travel without a pickle. _serialization/_layouts.py decides that.
struct ClassLayout {
  // The numbers must match those of `Shape` there.
  enum class Shape : std::uint8_t { kPickled, kDict, kSlots, kTuple, kEnum, kRow };

  explicit ClassLayout(const py::tuple& described);

  Shape shape;
  py::object type;
  std::string name;  // What stands for the class in a record.
  py::tuple fields;
};

// Encodes records. It remembers the classes that it has met, and so must not outlive a stream.
class Encoder {
 public:
  void write(py::handle record, Writer& out);

  const ClassLayout& layout_of(PyTypeObject* type);

 private:
  std::deque<ClassLayout> layouts_;
};

// Makes the Rows of iskra.sql that have these fields. They share one dict of attributes.
class RowMaker {
 public:
  explicit RowMaker(const py::list& names);

  // The caller must set each of the row's values with PyTuple_SET_ITEM.
  [[nodiscard]] py::object make(Py_ssize_t size) const;

 private:
  py::object type_;
  py::dict attributes_;
};

// Decodes objects for one of a worker's streams, or for the driver. Each passes its own `loads` and
// `named_class`, which decide what classes a record's names refer to; see _scope.py.
class Decoder {
 public:
  Decoder(py::object loads, py::object named_class)
      : loads_(std::move(loads)), named_class_(std::move(named_class)) {}
  explicit Decoder(const py::object& scope)
      : Decoder(scope.attr("loads"), scope.attr("named_class")) {}

  py::object read(Reader& in);
  py::object read_whole(std::string_view bytes) {
    Reader in(bytes);
    return read(in);
  }

  // How many pickles and instances it has read. Only those may have a hash that is a user's.
  [[nodiscard]] std::size_t instances() const { return instances_; }

 private:
  py::object filled(py::object sequence, Reader& in);
  py::object read_group(Reader& in);
  py::object read_dict(Reader& in);
  py::object read_instance(Reader& in);
  py::object read_row(Reader& in);

  py::object loads_;
  py::object named_class_;
  std::deque<ClassLayout> layouts_;
  std::map<std::string, RowMaker, std::less<>> rows_;  // By the encoding of their names.
  std::size_t instances_ = 0;
};

// Makes an empty ResultIterable, the type of a key's group.
py::object new_group();

// Each of these adds the functions and classes of one source file to the module.
void bind_objects(py::module_& module);
void bind_keyed(py::module_& module);
void bind_groups(py::module_& module);
void bind_sorting(py::module_& module);
void bind_driver(py::module_& module);
void bind_row_objects(py::module_& module);
void bind_arrow(py::module_& module);
void bind_tables(py::module_& module);

}  // namespace iskra::detail::python
