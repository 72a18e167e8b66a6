add_library(iskra_test_support STATIC context.cpp files.cpp main.cpp process.cpp)
target_link_libraries(iskra_test_support PUBLIC iskra_test_settings)
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_CONNECTOR="${PROJECT_BINARY_DIR}/bin/iskra-connector")

# For the suites that send HTTP requests themselves.
add_library(iskra_leak_check OBJECT leak_check.cpp)
target_link_libraries(iskra_leak_check PRIVATE GTest::gtest)
