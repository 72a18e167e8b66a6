// Converts between a DataFrame's encoded rows and Python's Rows, with the types that PySpark gives
// and accepts. It needs the GIL.
#include <fmt/core.h>
#include <iskra/detail/engine/batch.h>

#include "python/native/frames/row_keys.h"
#include "python/native/library_values.h"
#include "storage/formats/spark/values.h"

namespace iskra::detail::python {
namespace {

using Kind = ColumnKind;
using AnyDecimal = Decimal<kMostDecimalDigits, 0>;

constexpr absl::CivilSecond kEpoch(1970);
constexpr std::int64_t kMicrosPerSecond = 1'000'000;

py::object make_datetime(std::int64_t micros, bool is_local) {
  const int fraction =
      static_cast<int>((micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond);
  const std::int64_t seconds = micros / kMicrosPerSecond - (micros % kMicrosPerSecond < 0 ? 1 : 0);
  if (is_local) {
    const absl::CivilSecond time = kEpoch + seconds;
    return take(PyDateTime_FromDateAndTime(static_cast<int>(time.year()), time.month(), time.day(),
                                           time.hour(), time.minute(), time.second(), fraction));
  }
  // As in PySpark, an instant becomes a naive datetime in the zone of this process.
  const py::object whole = take(PyDateTime_FromTimestamp(py::make_tuple(seconds).ptr()));
  PyObject* const time = whole.ptr();
  return take(PyDateTime_FromDateAndTimeAndFold(
      PyDateTime_GET_YEAR(time), PyDateTime_GET_MONTH(time), PyDateTime_GET_DAY(time),
      PyDateTime_DATE_GET_HOUR(time), PyDateTime_DATE_GET_MINUTE(time),
      PyDateTime_DATE_GET_SECOND(time), fraction, PyDateTime_DATE_GET_FOLD(time)));
}

// Makes the Python values of one column.
class ValueMaker {
 public:
  explicit ValueMaker(const Column& column)
      : column_(&column), children_(column.children.begin(), column.children.end()) {
    if (column.kind != Kind::kStruct) return;
    py::list names;
    for (const Column& child : column.children) names.append(string_of(child.name));
    rows_.emplace(names);
  }

  py::object read(Reader& in) const {
    if (column_->nullable && !in.read<bool>()) return py::none();
    if (rows_) {
      py::object row = rows_->make(std::ssize(children_));
      for (Py_ssize_t i = 0; i < std::ssize(children_); ++i)
        PyTuple_SET_ITEM(row.ptr(), i, children_[i].read(in).release().ptr());
      return row;
    }
    switch (column_->kind) {
        // clang-format off
      case Kind::kString: return string_of(in.read<std::string_view>());
      case Kind::kBytes: return bytes_of(in.read<std::string_view>());
      case Kind::kBool: return py::bool_(in.read<bool>());
      case Kind::kTimestamp: return make_datetime(in.read<std::int64_t>(), column_->is_local);
      case Kind::kDecimal: return make_decimal(decimal_text(in.read<AnyDecimal>().unscaled(), column_->scale));
      case Kind::kList: return read_list(in);
      case Kind::kMap: return read_map(in);
        // clang-format on
      case Kind::kDate: {
        const absl::CivilDay day = absl::CivilDay(kEpoch) + in.read<std::int64_t>();
        return take(PyDate_FromDate(static_cast<int>(day.year()), day.month(), day.day()));
      }
      default:
        return with_number(column_->kind, [&]<class T>(T) { return py::cast(in.read<T>()); });
    }
  }

 private:
  py::object read_list(Reader& in) const {
    py::list list;
    for (auto left = in.read_size(); left > 0; --left) list.append(children_[0].read(in));
    return list;
  }

  py::object read_map(Reader& in) const {
    py::dict map;
    for (auto left = in.read_size(); left > 0; --left) {
      const py::object key = children_[0].read(in);
      map[key] = children_[1].read(in);
    }
    return map;
  }

  const Column* column_;
  std::vector<ValueMaker> children_;
  std::optional<RowMaker> rows_;
};

py::list decode_rows(const py::bytes& frame, const Column& row) {
  ISKRA_IMPORT_DATETIME();
  const ValueMaker maker(row);
  py::list rows;
  for (Reader in(frame); !in.empty();) rows.append(maker.read(in));
  return rows;
}

[[noreturn]] void throw_unfit(const Column& column, py::handle value) {
  constexpr std::size_t kLongestShown = 100;
  const py::object shown = py::repr(value)[py::slice(0, kLongestShown, 1)];
  throw py::type_error(fmt::format(
      "{} has the type {}, and cannot take the {} {}; give one of Python's own values of that type",
      column.name.empty() ? "a row" : "the field " + column.name, kind_name(column.kind),
      Py_TYPE(value.ptr())->tp_name, utf8_of(shown)));
}

[[noreturn]] void throw_out_of_range(const Column& column, py::handle value) {
  throw py::value_error(fmt::format("{} is out of the range of the field {}, whose type is {}",
                                    utf8_of(py::str(value)), column.name, kind_name(column.kind)));
}

// Appends Python's values as those of a Column. That Column says which may be None, but every value
// is encoded with the mark of being present, except for a map's key and the row itself.
class ValueWriter {
 public:
  // With `is_strict`, an int is no float, as in PySpark when it verifies a schema.
  ValueWriter(Writer& out, bool is_strict) : out_(out), is_strict_(is_strict) {}

  void write_present(const Column& column, py::handle value) {
    PyObject* const object = value.ptr();
    const auto require = [&](bool fits) {
      if (!fits) throw_unfit(column, value);
    };
    switch (column.kind) {
      case Kind::kString:
        return write_string(column, value);
      case Kind::kBytes:
        require(PyBytes_Check(object) || PyByteArray_Check(object));
        return out_.write(std::string_view(py::bytes(take(PyBytes_FromObject(object)))));
      case Kind::kBool:
        require(PyBool_Check(object));
        return out_.write(object == Py_True);
      case Kind::kFloat:
      case Kind::kDouble:
        require(PyFloat_Check(object) || (!is_strict_ && PyLong_CheckExact(object)));
        if (column.kind == Kind::kDouble) return out_.write(value.cast<double>());
        return out_.write(static_cast<float>(value.cast<double>()));
      case Kind::kDate:
        require(PyDate_Check(object));
        return out_.write(std::int64_t{day_of(object) - absl::CivilDay(kEpoch)});
      case Kind::kTimestamp:
        require(PyDateTime_Check(object));
        return out_.write(micros_of(value, column.is_local));
      case Kind::kDecimal:
        require(library_tag(Py_TYPE(object)) == Tag::kDecimal);
        return write_decimal(column, value);
      case Kind::kList:
        require(PyList_Check(object) || PyTuple_Check(object) || py::hasattr(value, "typecode"));
        return write_list(column, take(PySequence_Tuple(object)));
      case Kind::kMap:
        require(PyDict_Check(object));
        return write_map(column, take(PyDict_Copy(object)));
      case Kind::kStruct:
        return write_struct(column, value);
      default: {
        require(is_number(column.kind) && PyLong_Check(object) && !PyBool_Check(object));
        int overflow = 0;
        const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (overflow != 0 || !spark::write_integer(column.kind, number, out_))
          throw_out_of_range(column, value);
      }
    }
  }

 private:
  void write(const Column& column, py::handle value) {
    if (value.is_none() && !column.nullable)
      throw py::value_error(fmt::format("the field {} is not nullable, and is None", column.name));
    out_.write(!value.is_none());
    if (!value.is_none()) write_present(column, value);
  }

  static absl::CivilDay day_of(PyObject* date) {
    return absl::CivilDay(PyDateTime_GET_YEAR(date), PyDateTime_GET_MONTH(date),
                          PyDateTime_GET_DAY(date));
  }

  static std::int64_t micros_of(py::handle value, bool is_local) {
    PyObject* const time = value.ptr();
    const int fraction = PyDateTime_DATE_GET_MICROSECOND(time);
    if (is_local) {
      const absl::CivilDay day = day_of(time);
      const absl::CivilSecond second(
          day.year(), day.month(), day.day(), PyDateTime_DATE_GET_HOUR(time),
          PyDateTime_DATE_GET_MINUTE(time), PyDateTime_DATE_GET_SECOND(time));
      return (second - kEpoch) * kMicrosPerSecond + fraction;
    }
    // A float holds the whole seconds exactly, but not their fraction.
    const py::handle datetime(reinterpret_cast<PyObject*>(PyDateTimeAPI->DateTimeType));
    const auto seconds = datetime.attr("timestamp")(value).cast<double>();
    return std::llround(seconds - fraction / 1e6) * kMicrosPerSecond + fraction;
  }

  // Spark takes any value for a string, and prints it as Java would.
  void write_string(const Column& column, py::handle value) {
    PyObject* const object = value.ptr();
    if (PyUnicode_Check(object)) return out_.write(utf8_of(value));
    if (PyBool_Check(object))
      return out_.write(std::string_view(object == Py_True ? "true" : "false"));
    if (PyFloat_Check(object)) return out_.write(spark::java_text(PyFloat_AS_DOUBLE(object)));
    if (!PyLong_Check(object) && library_tag(Py_TYPE(object)) != Tag::kDecimal)
      throw_unfit(column, value);
    out_.write(utf8_of(py::str(value)));
  }

  void write_decimal(const Column& column, py::handle value) {
    const std::optional<Int128> number =
        spark::parse_rounded_decimal(utf8_of(py::str(value)), column.precision, column.scale);
    if (!number) throw_out_of_range(column, value);
    out_.write(AnyDecimal::from_unscaled(*number));
  }

  void write_list(const Column& column, const py::tuple& elements) {
    out_.write_size(elements.size());
    for (const py::handle element : elements) write(column.children[0], element);
  }

  void write_map(const Column& column, const py::dict& entries) {
    out_.write_size(entries.size());
    for (const auto [key, value] : entries) {
      write_present(column.children[0], key);
      write(column.children[1], value);
    }
  }

  // A tuple, a Row or a list goes by position, and a dict or another object by name.
  void write_struct(const Column& column, py::handle value) {
    const std::vector<Column>& fields = column.children;
    if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) {
      const py::object items = PyTuple_Check(value.ptr())
                                   ? py::reinterpret_borrow<py::object>(value)
                                   : take(PyList_AsTuple(value.ptr()));
      if (Py_SIZE(items.ptr()) != std::ssize(fields)) {
        throw py::value_error(fmt::format("a row has {} values, and its type has {} fields",
                                          Py_SIZE(items.ptr()), fields.size()));
      }
      for (std::size_t i = 0; i < fields.size(); ++i)
        write(fields[i], PyTuple_GET_ITEM(items.ptr(), i));
      return;
    }
    if (!PyDict_Check(value.ptr()) && !py::hasattr(value, "__dict__")) throw_unfit(column, value);
    const py::object get = (PyDict_Check(value.ptr()) ? py::reinterpret_borrow<py::object>(value)
                                                      : py::object(value.attr("__dict__")))
                               .attr("get");
    for (const Column& field : fields) write(field, call(get, string_of(field.name)));
  }

  Writer& out_;
  bool is_strict_;
};

// Encodes the next rows of an iterator into a frame. The frame is empty at the iterator's end.
py::bytes encode_rows(const Column& row, bool is_strict, const py::iterator& rows) {
  ISKRA_IMPORT_DATETIME();
  Writer frame;
  ValueWriter writer(frame, is_strict);
  while (frame.size() < kBatchBytes) {
    const py::object next = next_of(rows);
    if (!next) break;
    writer.write_present(row, next);
  }
  return bytes_of(frame.bytes());
}

}  // namespace

void bind_row_objects(py::module_& module) {
  py::class_<Column>(module, "Column")
      .def(py::init([](Kind kind, bool nullable, std::string name, std::vector<Column> children,
                       int precision, int scale, bool is_local) {
        return Column{kind,      nullable, std::move(name), std::move(children),
                      precision, scale,    false,           is_local};
      }))
      .def_readonly("kind", &Column::kind)
      .def_readonly("name", &Column::name)
      .def_readonly("children", &Column::children)
      .def_readonly("precision", &Column::precision)
      .def_readonly("scale", &Column::scale)
      .def_readonly("is_local", &Column::is_local)
      .def(py::pickle([](const Column& self) { return bytes_of(encoded(self)); },
                      [](const py::bytes& state) { return decoded<Column>(state); }));
  module.def("decode_rows", &decode_rows);
  module.def("encode_rows", &encode_rows);
  module.def("java_text", [](double value, bool is_float) {
    return is_float ? spark::java_text(static_cast<float>(value)) : spark::java_text(value);
  });
}

}  // namespace iskra::detail::python
