iskra_suite(spill_test SOURCES spill_test.cpp)

# It links the engine and nothing above it, which shows that an operator needs no more.
add_executable(operators_test join_sides_test.cpp key_index_test.cpp operators_test.cpp
                              sorter_test.cpp)
target_include_directories(operators_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(operators_test PRIVATE -O0)
target_link_libraries(operators_test PRIVATE iskra_engine GTest::gmock GTest::gtest_main)
set_target_properties(operators_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gtest_discover_tests(operators_test DISCOVERY_MODE PRE_TEST)
