# build/python holds the package: links to the sources, and the extension module.

# The system's Python, unless Python_EXECUTABLE names another.
find_program(Python_EXECUTABLE python3 PATHS /usr/bin NO_DEFAULT_PATH)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/iskra)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/iskra
     iskra/*.py iskra/*.pyi iskra/py.typed iskra/METADATA)

# The link to a source that has been moved or deleted would make a copy of the package fail.
file(GLOB_RECURSE built RELATIVE ${package} ${package}/*)
foreach(name IN LISTS built)
  if(IS_SYMLINK ${package}/${name} AND NOT name IN_LIST sources)
    file(REMOVE ${package}/${name})
  endif()
endforeach()

foreach(name IN LISTS sources)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/iskra/${name} ${package}/${name} SYMBOLIC)
  install(FILES iskra/${name} DESTINATION lib/iskra/python/iskra/${folder})
endforeach()

Python_add_library(iskra_python MODULE WITH_SOABI
  native/arenas.cpp native/byte_groups.cpp native/driver_bindings.cpp
  native/join_parts.cpp native/key_samples.cpp
  native/frames/arrow_batches.cpp
  native/frames/row_keys.cpp native/frames/row_nodes.cpp native/frames/row_objects.cpp
  native/frames/table_bindings.cpp native/groups.cpp native/job_statuses.cpp native/keyed.cpp
  native/library_values.cpp native/module.cpp native/objects.cpp native/operators.cpp
  native/sorting.cpp native/worker_failures.cpp native/worker_process.cpp)
target_include_directories(iskra_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_python PRIVATE
  iskra iskra_driver iskra_executor iskra_storage iskra_engine iskra_core iskra_base fmt::fmt
  protobuf::libprotobuf-lite pybind11::headers)
target_link_options(iskra_python PRIVATE -Wl,--exclude-libs,ALL)
set_target_properties(iskra_python PROPERTIES
  OUTPUT_NAME _engine
  LIBRARY_OUTPUT_DIRECTORY ${package}
  CXX_VISIBILITY_PRESET hidden
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP)
# The files of a group are compiled as one, and so share the cost of pybind11.
set_source_files_properties(native/driver_bindings.cpp native/frames/table_bindings.cpp
                            native/module.cpp PROPERTIES UNITY_GROUP driver)
set_source_files_properties(native/arenas.cpp native/frames/arrow_batches.cpp
                            native/frames/row_objects.cpp
                            native/groups.cpp native/keyed.cpp native/library_values.cpp
                            native/objects.cpp native/sorting.cpp PROPERTIES UNITY_GROUP objects)

include(OtherPythons.cmake)

# What setup.py puts into a wheel.
add_custom_target(iskra_wheel)
add_dependencies(iskra_wheel iskra_python iskra_cli iskra_history iskra_kube_cli)
if(TARGET iskra_connector)
  add_dependencies(iskra_wheel iskra_connector)
endif()

configure_file(iskra-python.in ${PROJECT_BINARY_DIR}/bin/iskra-python @ONLY)
install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/iskra-python DESTINATION bin)
install(TARGETS iskra_python DESTINATION lib/iskra/python/iskra)
