find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cpp
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py snippets.cpp
  DEPENDS manual.py snippets.py ${pages})
add_executable(snippets ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
target_link_libraries(snippets PRIVATE Iskra::iskra)
target_compile_options(snippets PRIVATE -O0)
set_target_properties(snippets PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_test(NAME Docs.TheirCodeAndCommandsRun
         COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/docs_test.py)
set_tests_properties(Docs.TheirCodeAndCommandsRun PROPERTIES
  ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}" TIMEOUT 600)

add_test(NAME Docs.TheyAgreeWithTheSource
         COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/reference_test.py)
set_tests_properties(Docs.TheyAgreeWithTheSource PROPERTIES ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}")
