# Like iskra_suite, for tests of iskra_scheduler alone. They start no executor, so they need neither
# the engine nor the main of support/, and build in a fraction of the time.
function(iskra_scheduler_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE
    iskra_scheduler iskra_core iskra_base fmt::fmt protobuf::libprotobuf-lite GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

iskra_scheduler_suite(driver_test
  SOURCES allocator_test.cpp broadcast_sources_test.cpp executor_manager_test.cpp executors_test.cpp
          internal_error_test.cpp join_planner_test.cpp location_log_test.cpp progress_test.cpp
          resumption_test.cpp rollback_test.cpp scheduler_test.cpp task_planner_test.cpp)

iskra_suite(reporter_test SOURCES reporter_test.cpp)
