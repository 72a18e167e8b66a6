find_package(rapidcheck REQUIRED)

iskra_suite(core_test
  SOURCES allocation_test.cpp cgroup_test.cpp frame_test.cpp output_test.cpp records_test.cpp
          settings_test.cpp text_test.cpp
  LINKS rapidcheck)

# These tests change their process's limits, and need none of the engine.
add_executable(net_test net_test.cpp tls_session_test.cpp)
target_include_directories(net_test PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(net_test PRIVATE -O0)
target_link_libraries(net_test PRIVATE iskra_core iskra_base OpenSSL::SSL fmt::fmt GTest::gmock_main)
set_target_properties(net_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gtest_discover_tests(net_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
