find_package(GTest REQUIRED)
include(GoogleTest)

# A suite that may use support.h: iskra_kube_suite(NAME SOURCES files... LINKS libraries...).
function(iskra_kube_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  # The tests wait rather than compute, and JSON literals are slow to optimise.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE
    ISKRA_V1_SAMPLES="${PROJECT_SOURCE_DIR}/tests/kube/v1")
  target_link_libraries(${name} PRIVATE ${arg_LINKS} iskra_kube iskra_base iskra_leak_check fmt::fmt
                        nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

iskra_kube_suite(kube_test
  SOURCES api_client_test.cpp http_client_test.cpp objects_test.cpp pod_backend_test.cpp
          proxy_test.cpp
  LINKS iskra_driver OpenSSL::SSL)

iskra_suite(kubeconfig_test SOURCES kubeconfig_test.cpp
  LINKS iskra_kubeconfig iskra_access iskra_kube nlohmann_json::nlohmann_json)
