// Hashes Python's keys in the same way in every process; see _keys.py. The caller must hold the
// GIL.
#pragma once

#include "python/native/objects.h"

namespace iskra::detail::python {

// PySpark's portable_hash, so that a key lands in the partition that it has there. `hash_other`,
// from _keys.py, hashes the parts whose hash may come from an address.
Py_hash_t portable_hash(py::handle key, py::handle hash_other);

}  // namespace iskra::detail::python
