# build/python holds the package: links to the sources, and the extension module.

# The system's Python, unless Python_EXECUTABLE names another.
find_program(Python_EXECUTABLE python3 PATHS /usr/bin NO_DEFAULT_PATH)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/iskra)
file(GLOB sources CONFIGURE_DEPENDS iskra/*.py iskra/*.pyi iskra/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

Python_add_library(iskra_python MODULE WITH_SOABI
  native/byte_groups.cpp native/delimited_records.cpp native/driver_bindings.cpp native/keyed.cpp
  native/module.cpp native/objects.cpp native/operators.cpp native/worker_process.cpp)
target_include_directories(iskra_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_python PRIVATE
  iskra iskra_driver iskra_storage iskra_engine iskra_core iskra_base fmt::fmt
  protobuf::libprotobuf-lite pybind11::headers)
target_link_options(iskra_python PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(iskra_python PROPERTIES
  OUTPUT_NAME _engine
  LIBRARY_OUTPUT_DIRECTORY ${package}
  CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP)
# As one file, these share the cost of pybind11.
set_source_files_properties(native/driver_bindings.cpp native/keyed.cpp native/module.cpp
                            native/objects.cpp PROPERTIES UNITY_GROUP bindings)

configure_file(iskra-python.in ${PROJECT_BINARY_DIR}/bin/iskra-python @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/iskra-python DESTINATION bin)
install(FILES ${sources} DESTINATION lib/iskra/python/iskra)
install(TARGETS iskra_python DESTINATION lib/iskra/python/iskra)
