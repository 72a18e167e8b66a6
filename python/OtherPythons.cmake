# What lets one installation serve the Pythons that users choose. Included by CMakeLists.txt.

# A user's environment need not have cloudpickle. It then gets that of the build's Python, through a
# link in a folder that iskra/_runtime/_start.py puts last on its path.
execute_process(
  COMMAND ${Python_EXECUTABLE} -I -c "import cloudpickle; print(*cloudpickle.__path__, end='')"
  OUTPUT_VARIABLE cloudpickle ERROR_QUIET)
if(cloudpickle)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/fallback)
  file(CREATE_LINK ${cloudpickle} ${PROJECT_BINARY_DIR}/python/fallback/cloudpickle SYMBOLIC)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/python/fallback DESTINATION lib/iskra/python)
endif()

# An extension module suits every Python of one minor version. The package gets one more module for
# each other version in this list, and Python picks its own by the ending of the file's name.
set(ISKRA_PYTHONS "" CACHE STRING "Interpreters of further versions of Python to build for")

set(modules ${package}/_engine.${Python_SOABI}.so)
foreach(python IN LISTS ISKRA_PYTHONS)
  execute_process(COMMAND ${python} -c "import sysconfig; print(sysconfig.get_config_var('SOABI'))"
                  OUTPUT_VARIABLE abi OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${python} -c "import sysconfig; print(sysconfig.get_path('include'))"
                  OUTPUT_VARIABLE headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT EXISTS "${headers}/Python.h")
    message(FATAL_ERROR "ISKRA_PYTHONS names ${python}, which is no Python with its C headers")
  endif()
  if(${package}/_engine.${abi}.so IN_LIST modules)
    continue()
  endif()
  list(APPEND modules ${package}/_engine.${abi}.so)

  set(target iskra_python_${abi})
  add_library(${target} MODULE)
  foreach(property IN ITEMS SOURCES INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS
          LINK_LIBRARIES LINK_OPTIONS OUTPUT_NAME LIBRARY_OUTPUT_DIRECTORY CXX_VISIBILITY_PRESET
          UNITY_BUILD UNITY_BUILD_MODE)
    get_property(value TARGET iskra_python PROPERTY ${property})
    list(REMOVE_ITEM value Python::Module)
    set_property(TARGET ${target} PROPERTY ${property} ${value})
  endforeach()
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX .${abi}.so)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  add_dependencies(iskra_python ${target})
  install(TARGETS ${target} DESTINATION lib/iskra/python/iskra)
endforeach()

# A module for a version that has left the list would no longer be rebuilt with the package.
file(GLOB stale ${package}/_engine.*.so)
list(REMOVE_ITEM stale ${modules})
if(stale)
  file(REMOVE ${stale})
endif()
