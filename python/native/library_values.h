// The encoding of the values of datetime, decimal and NumPy. A library is imported only once one of
// its values is read. The caller of anything here must hold the GIL.
#pragma once

#include "python/native/objects.h"

// This needs Python.h before it.
#include <datetime.h>

namespace iskra::detail::python {

// The tag for objects of exactly this type, or kPickle if it is none of those libraries'.
Tag library_tag(PyTypeObject* type);

// Appends the object with its tag. Returns false for one that needs a pickle all the same, such as
// a datetime with a zone or an array of objects.
bool write_library_value(Tag tag, PyObject* object, Writer& out);
py::object read_library_value(Tag tag, Reader& in);

// Whether the object is such a value, and has the same hash in every process.
bool is_plain_library_value(PyObject* object);

// Makes the macros of <datetime.h> usable in this translation unit.
#define ISKRA_IMPORT_DATETIME()                                  \
  do {                                                           \
    if (PyDateTimeAPI == nullptr) PyDateTime_IMPORT;             \
    if (PyDateTimeAPI == nullptr) throw py::error_already_set(); \
  } while (false)

py::object make_decimal(std::string_view text);

}  // namespace iskra::detail::python
