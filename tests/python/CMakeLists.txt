find_package(Python REQUIRED COMPONENTS Interpreter)

set(environment BUILD=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_BINARY_DIR}/python
                ISKRA_PYTHON_VERSION=${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})

function(iskra_python_test name)
  add_test(NAME Python.${name} COMMAND ${ARGN})
  set_tests_properties(Python.${name} PROPERTIES
    ENVIRONMENT "${environment}"
    SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

foreach(name IN ITEMS as_pyspark classes differential engine joins keys package running settings
                      wheel)
  iskra_python_test(${name} Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()

foreach(name IN ITEMS archives error_origin logs submit)
  iskra_python_test(${name} Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()

# The extension module suits any Python of the minor version that it was built for.
foreach(name IN ITEMS classes keys)
  iskra_python_test(${name}_on_conda
    ${CMAKE_CURRENT_SOURCE_DIR}/on-conda-python ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()
# These need NumPy, pandas and pyarrow.
foreach(name IN ITEMS frames records)
  iskra_python_test(${name}
    ${CMAKE_CURRENT_SOURCE_DIR}/on-conda-python ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
endforeach()
