#include "python/native/library_values.h"

#include <absl/cleanup/cleanup.h>

#include <span>
#include <unordered_map>

namespace iskra::detail::python {
namespace {

// A NumPy scalar is its index here and its bytes. An array is the index, its shape as a vector, and
// its bytes as a string.
struct NumpyType {
  const char* name;
  std::size_t size;
  std::string_view format;  // As the buffer protocol spells it.
};
constexpr std::array<NumpyType, 14> kNumpyTypes{{{"bool_", 1, "?"},
                                                 {"int8", 1, "b"},
                                                 {"int16", 2, "h"},
                                                 {"int32", 4, "i"},
                                                 {"int64", 8, "l"},
                                                 {"uint8", 1, "B"},
                                                 {"uint16", 2, "H"},
                                                 {"uint32", 4, "I"},
                                                 {"uint64", 8, "L"},
                                                 {"float16", 2, "e"},
                                                 {"float32", 4, "f"},
                                                 {"float64", 8, "d"},
                                                 {"complex64", 8, "Zf"},
                                                 {"complex128", 16, "Zd"}}};
constexpr std::uint8_t kNumpyBool = 0;
constexpr std::uint8_t kFirstInexact = 9;

struct KnownType {
  Tag tag = Tag::kPickle;
  std::uint8_t numpy_type = 0;
};

KnownType by_name(std::string_view name) {
  constexpr std::string_view kNumpy = "numpy.";
  if (name == "datetime.date") return {Tag::kDate};
  if (name == "datetime.datetime") return {Tag::kDatetime};
  if (name == "datetime.timedelta") return {Tag::kTimedelta};
  if (name == "decimal.Decimal") return {Tag::kDecimal};
  if (!name.starts_with(kNumpy)) return {};
  name.remove_prefix(kNumpy.size());
  if (name == "ndarray") return {Tag::kNumpyArray};
  const auto* const found =
      std::ranges::find(kNumpyTypes, name == "bool" ? "bool_" : name,
                        [](const NumpyType& type) { return std::string_view(type.name); });
  if (found == kNumpyTypes.end()) return {};
  return {Tag::kNumpyScalar, static_cast<std::uint8_t>(found - kNumpyTypes.begin())};
}

// A class that is written in Python is never immutable, so it cannot pass for one of these by name.
KnownType known_type(PyTypeObject* type) {
  if (PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) == 0) return {};
  static auto& known = *new std::unordered_map<PyTypeObject*, KnownType>;
  const auto [entry, is_new] = known.try_emplace(type);
  if (is_new) {
    Py_INCREF(type);
    entry->second = by_name(type->tp_name);
  }
  return entry->second;
}

// An attribute of a module, which `cache` keeps. An import may release the GIL, so a static with an
// initialiser could deadlock.
py::handle imported(py::handle& cache, const char* module, const char* name) {
  if (!cache) cache = py::object(py::module_::import(module).attr(name)).release();
  return cache;
}

py::handle numpy_type(std::uint8_t index) {
  static std::array<py::handle, kNumpyTypes.size()> types;
  if (index >= types.size()) throw_malformed();
  return imported(types[index], "numpy", kNumpyTypes[index].name);
}

// NumPy's C interface has a scalar's value right after the object's head.
char* value_of(PyObject* scalar) { return reinterpret_cast<char*>(scalar + 1); }

bool write_array(PyObject* array, Writer& out) {
  Py_buffer view;
  if (PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  const absl::Cleanup release = [&] { PyBuffer_Release(&view); };
  const auto* const type =
      std::ranges::find(kNumpyTypes, std::string_view(view.format), &NumpyType::format);
  const bool is_contiguous = PyBuffer_IsContiguous(&view, 'C') != 0;
  // Only a pickle keeps Fortran's order.
  if (type == kNumpyTypes.end() || (!is_contiguous && PyBuffer_IsContiguous(&view, 'F') != 0))
    return false;
  out.write(static_cast<std::uint8_t>(type - kNumpyTypes.begin()));
  out.write_size(view.ndim);
  for (const Py_ssize_t length : std::span(view.shape, view.ndim)) out.write_size(length);
  std::string gathered;
  if (!is_contiguous) {
    gathered.resize(view.len);
    if (PyBuffer_ToContiguous(gathered.data(), &view, view.len, 'C') != 0)
      throw py::error_already_set();
  }
  out.write(
      std::string_view(is_contiguous ? static_cast<char*>(view.buf) : gathered.data(), view.len));
  return true;
}

py::object read_array(Reader& in) {
  static py::handle empty;
  const py::handle type = numpy_type(in.read<std::uint8_t>());
  py::tuple shape(read_count(in));
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = in.read_size();
  const auto bytes = in.read<std::string_view>();
  py::object array = call(imported(empty, "numpy", "empty"), shape, type);
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_WRITABLE) != 0) throw py::error_already_set();
  const absl::Cleanup release = [&] { PyBuffer_Release(&view); };
  if (view.len != std::ssize(bytes)) throw_malformed();
  std::ranges::copy(bytes, static_cast<char*>(view.buf));
  return array;
}

py::object read_scalar(Reader& in) {
  const auto index = in.read<std::uint8_t>();
  const py::handle type = numpy_type(index);
  const std::string_view bytes = in.read_bytes(kNumpyTypes[index].size);
  if (index == kNumpyBool) return call(type, py::bool_(bytes[0] != 0));  // Those are singletons.
  py::object scalar = take(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
  std::ranges::copy(bytes, value_of(scalar.ptr()));
  return scalar;
}

using Day = std::tuple<std::uint16_t, std::uint8_t, std::uint8_t>;
// The hour, the minute, the second, the microsecond and the fold.
using Clock = std::tuple<std::uint8_t, std::uint8_t, std::uint8_t, std::int32_t, std::uint8_t>;
using Span = std::tuple<std::int32_t, std::int32_t, std::int32_t>;

Day day_of(PyObject* date) {
  return {PyDateTime_GET_YEAR(date), PyDateTime_GET_MONTH(date), PyDateTime_GET_DAY(date)};
}

bool has_zone(PyObject* datetime) { return PyDateTime_DATE_GET_TZINFO(datetime) != Py_None; }

py::object read_time(Tag tag, Reader& in) {
  ISKRA_IMPORT_DATETIME();
  if (tag == Tag::kTimedelta) {
    const auto [days, seconds, micros] = in.read<Span>();
    return take(PyDelta_FromDSU(days, seconds, micros));
  }
  const auto [year, month, day] = in.read<Day>();
  if (tag == Tag::kDate) return take(PyDate_FromDate(year, month, day));
  const auto [hour, minute, second, micro, fold] = in.read<Clock>();
  return take(
      PyDateTime_FromDateAndTimeAndFold(year, month, day, hour, minute, second, micro, fold));
}

}  // namespace

Tag library_tag(PyTypeObject* type) { return known_type(type).tag; }

bool write_library_value(Tag tag, PyObject* object, Writer& out) {
  out.write(tag);
  switch (tag) {
    case Tag::kDate:
      out.write(day_of(object));
      return true;
    case Tag::kDatetime:
      out.write(day_of(object));
      out.write(Clock(PyDateTime_DATE_GET_HOUR(object), PyDateTime_DATE_GET_MINUTE(object),
                      PyDateTime_DATE_GET_SECOND(object), PyDateTime_DATE_GET_MICROSECOND(object),
                      PyDateTime_DATE_GET_FOLD(object)));
      return !has_zone(object);
    case Tag::kTimedelta:
      out.write(Span(PyDateTime_DELTA_GET_DAYS(object), PyDateTime_DELTA_GET_SECONDS(object),
                     PyDateTime_DELTA_GET_MICROSECONDS(object)));
      return true;
    case Tag::kDecimal:
      out.write(utf8_of(take(PyObject_Str(object))));
      return true;
    case Tag::kNumpyScalar: {
      const std::uint8_t index = known_type(Py_TYPE(object)).numpy_type;
      out.write(index);
      out.write_bytes({value_of(object), kNumpyTypes[index].size});
      return true;
    }
    default:
      return write_array(object, out);
  }
}

py::object read_library_value(Tag tag, Reader& in) {
  if (tag == Tag::kDecimal) return make_decimal(in.read<std::string_view>());
  if (tag == Tag::kNumpyScalar) return read_scalar(in);
  return tag == Tag::kNumpyArray ? read_array(in) : read_time(tag, in);
}

bool is_plain_library_value(PyObject* object) {
  const auto [tag, numpy_index] = known_type(Py_TYPE(object));
  if (tag == Tag::kPickle || tag == Tag::kNumpyArray) return false;
  if (tag == Tag::kDatetime) return !has_zone(object);
  const bool may_be_nan = tag == Tag::kDecimal || numpy_index >= kFirstInexact;
  return !may_be_nan ||
         PyObject_IsTrue(take(PyObject_RichCompare(object, object, Py_EQ)).ptr()) == 1;
}

py::object make_decimal(std::string_view text) {
  static py::handle type;
  return call(imported(type, "decimal", "Decimal"), string_of(text));
}

}  // namespace iskra::detail::python
