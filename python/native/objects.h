// Converts between Python objects and their encoding (tags.h), with a few helpers for Python's C
// API. The caller of anything here must hold the GIL.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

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

inline py::object pair_of(py::handle first, py::handle second) {
  return take(PyTuple_Pack(2, first.ptr(), second.ptr()));
}

inline py::bytes bytes_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

// Appends the encoding of one record. If the record has to be pickled, what `out` already holds is
// copied, so keep `out` short.
void encode(py::handle object, Writer& out);

// Decodes objects for one of a worker's streams, or for the driver. Each passes its own `loads`,
// which decides what classes a pickle's names refer to. The caller keeps `loads` alive.
class Decoder {
 public:
  explicit Decoder(py::handle loads) : loads_(loads) {}

  py::object read(Reader& in) const;

 private:
  py::object read_sequence(Reader& in, PyObject* (*make)(Py_ssize_t)) const;
  py::object read_group(Reader& in) const;
  py::object read_dict(Reader& in) const;

  py::handle loads_;
};

// Makes an empty ResultIterable, the type of a key's group.
py::object new_group();

// Each of these adds the functions and classes of one source file to the module.
void bind_objects(py::module_& module);
void bind_keyed(py::module_& module);
void bind_driver(py::module_& module);

}  // namespace iskra::detail::python
