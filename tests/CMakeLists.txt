find_package(GTest REQUIRED)
include(GoogleTest)

# What a test of the engine is compiled with. Tests are built far more often than they are slow, so
# they are not optimised; the engine's libraries are.
add_library(iskra_test_settings INTERFACE)
target_include_directories(iskra_test_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(iskra_test_settings INTERFACE -O0)
target_link_libraries(iskra_test_settings INTERFACE
  Iskra::iskra iskra_driver iskra_scheduler iskra_ui iskra_executor iskra_storage iskra_engine
  iskra_core iskra_base fmt::fmt protobuf::libprotobuf-lite GTest::gmock)

# A GoogleTest program with the main and the helpers of support/, whose cases CTest runs one by one:
# iskra_suite(NAME SOURCES files... [LINKS libraries...]).
function(iskra_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE iskra_test_support ${arg_LINKS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(engine)
add_subdirectory(storage)
add_subdirectory(driver)
add_subdirectory(executor)
add_subdirectory(runtime)
add_subdirectory(resume)
add_subdirectory(cli)
add_subdirectory(ui)
add_subdirectory(compile)
add_subdirectory(portability)

add_subdirectory(api)
add_subdirectory(kube)
add_subdirectory(operator)
add_subdirectory(cluster)
add_subdirectory(launcher)
add_subdirectory(package)
add_subdirectory(docs)
add_subdirectory(large)
add_subdirectory(simulation)
add_subdirectory(chaos)
add_subdirectory(fuzz)
if(ISKRA_BUILD_PYTHON)
  add_subdirectory(python)
endif()
