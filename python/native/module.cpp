// iskra._engine: the whole engine, for a driver, an executor and a worker alike. _engine.pyi lists
// what it holds.
#include <iskra/error.h>
#include <iskra/input_format.h>
#include <iskra/version.h>
#include <sys/prctl.h>

#include <csignal>

#include "core/base/log.h"
#include "core/os/file.h"
#include "executor/executor_main.h"
#include "python/native/arenas.h"
#include "python/native/interruptibly.h"
#include "python/native/objects.h"
#include "python/native/operators.h"
#include "python/native/worker_failures.h"
#include "python/native/worker_process.h"
#include "runtime/clusters.h"
#include "storage/fs/file_system.h"
#include "storage/table/listing.h"

namespace iskra::detail::python {
namespace {

// Defines the Python class for a C++ exception, and translates the one into the other. A message
// may quote bytes that are not UTF-8, so those are replaced.
template <class Exception>
py::handle add_exception(py::module_& module, const char* name, py::handle bases) {
  static const py::handle kType = py::exception<Exception>(module, name, bases).release();
  kType.attr("__module__") = "iskra";
  py::register_local_exception_translator(
      [](std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param)
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          const std::string_view text = error.what();
          PyErr_SetObject(
              kType.ptr(),
              take(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")).ptr());
        }
      });
  return kType;
}

void bind_errors(py::module_& module) {
  const py::handle base = add_exception<Error>(module, "Error", PyExc_Exception);
  const auto and_also = [&](PyObject* builtin) {
    return py::make_tuple(base, py::handle(builtin));
  };
  add_exception<ConfigError>(module, "ConfigError", and_also(PyExc_ValueError));
  add_exception<UsageError>(module, "UsageError", and_also(PyExc_ValueError));
  add_exception<IoError>(module, "IoError", and_also(PyExc_OSError));
  add_exception<JobCancelled>(module, "JobCancelled",
                              add_exception<JobError>(module, "JobError", base));
}

void bind_processes(py::module_& module) {
  module.def("set_commands",
             [](std::vector<std::string> executor, std::vector<std::string> worker) {
               allow_executor_processes(std::move(executor));
               set_worker_command(std::move(worker));
             });
  module.def("serve_as_executor", [](std::vector<std::string> arguments) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    executor_main(static_cast<int>(arguments.size()), pointers.data());
  });
  module.def("die_with_parent", [] { prctl(PR_SET_PDEATHSIG, SIGKILL); });
  module.def("report_worker_crashes", &report_worker_crashes);
  module.def("enlarge_signal_stack", &enlarge_signal_stack);
  module.def("use_huge_arenas", &use_huge_arenas);
  module.def("log",
             [](std::uint8_t level, const std::string& text) { log(LogLevel{level}, "{}", text); });
  module.def("set_log_level", [](std::uint8_t level) { set_log_level(LogLevel{level}); });
}

void copy_file(const std::string& path, const std::string& copy_path) {
  constexpr std::int64_t kPieceBytes = 1 << 20;
  const InputFile file(path);
  File copy = File::create(copy_path);
  std::string piece(std::min(file.size(), kPieceBytes), 0);
  for (std::int64_t at = 0; at < file.size(); at += kPieceBytes) {
    copy.write({piece.data(), file.read_at(at, piece)});
  }
  copy.close();
}

void bind_files(py::module_& module) {
  module.def("copy_file", [](const std::string& path, const std::string& copy) {
    interruptibly([&] { copy_file(path, copy); });
  });
  module.def("list_files", [](const std::string& paths) {
    std::vector<std::pair<std::string, std::int64_t>> files;
    const Listing listing = interruptibly([&] { return list_input(paths); });
    files.reserve(listing.files.size());
    for (const FileInfo& file : listing.files) files.emplace_back(file.path, file.size);
    return files;
  });
  module.def("exists",
             [](const std::string& path) { return interruptibly([&] { return is_taken(path); }); });
  module.def("read_file", [](const std::string& path, std::optional<std::int64_t> most) {
    return bytes_of(interruptibly([&] {
      const InputFile file(path);
      std::string bytes(std::min(file.size(), most.value_or(file.size())), 0);
      bytes.resize(file.read_at(0, bytes));
      return bytes;
    }));
  });
}

void bind_all(py::module_& module) {
  operators();
  module.attr("VERSION") = version();
  bind_errors(module);
  bind_processes(module);
  bind_files(module);
  bind_objects(module);
  bind_keyed(module);
  bind_groups(module);
  bind_sorting(module);
  bind_driver(module);
  bind_row_objects(module);
  bind_arrow(module);
  bind_tables(module);
}

}  // namespace
}  // namespace iskra::detail::python

PYBIND11_MODULE(_engine, module) { iskra::detail::python::bind_all(module); }
