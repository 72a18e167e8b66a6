find_package(Python REQUIRED COMPONENTS Interpreter)

function(iskra_python_test name)
  add_test(NAME Python.${name} COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(Python.${name} PROPERTIES
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python" TIMEOUT 600)
endfunction()

foreach(name IN ITEMS differential engine running wheel)
  iskra_python_test(${name})
endforeach()
