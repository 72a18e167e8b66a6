# A program with a library of its own, which it finds only through LD_LIBRARY_PATH.
add_library(greeting SHARED greeting.cpp)
add_executable(greeter greeter.cpp)
target_link_libraries(greeter PRIVATE greeting)
set_target_properties(greeter PROPERTIES
  SKIP_BUILD_RPATH ON RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

iskra_suite(launcher_test SOURCES launcher_test.cpp
  LINKS iskra_packing iskra_bundle iskra_kube iskra_leak_check nlohmann_json::nlohmann_json)
add_dependencies(launcher_test greeter iskra_launcher)
target_compile_definitions(launcher_test PRIVATE
  ISKRA_LAUNCHER="$<TARGET_FILE:iskra_launcher>"
  ISKRA_GREETER="$<TARGET_FILE:greeter>"
  ISKRA_GREETING="$<TARGET_FILE:greeting>")
