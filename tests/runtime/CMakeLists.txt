add_executable(commit_job commit_job.cpp)
target_link_libraries(commit_job PRIVATE Iskra::iskra)
target_compile_options(commit_job PRIVATE -Og)
set_target_properties(commit_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

iskra_suite(runtime_test
  SOURCES adaptive_test.cpp bad_tasks_test.cpp cluster_test.cpp commit_test.cpp recovery_test.cpp)
add_dependencies(runtime_test commit_job scripted_job)
target_compile_definitions(runtime_test PRIVATE
  ISKRA_COMMIT_JOB="$<TARGET_FILE:commit_job>"
  ISKRA_OTHER_PROGRAM="$<TARGET_FILE:scripted_job>")

# The cluster tests run this program too.
add_executable(globals_job globals_job.cpp)
target_link_libraries(globals_job PRIVATE Iskra::iskra)
target_compile_options(globals_job PRIVATE -O0)
set_target_properties(globals_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(second_copy MODULE second_copy.cpp)
target_link_libraries(second_copy PRIVATE Iskra::iskra)
target_link_options(second_copy PRIVATE -Wl,--exclude-libs,ALL)

target_sources(runtime_test PRIVATE globals_test.cpp scratch_test.cpp)
add_dependencies(runtime_test globals_job second_copy)
set_source_files_properties(globals_test.cpp PROPERTIES COMPILE_DEFINITIONS
  "ISKRA_GLOBALS_JOB=\"$<TARGET_FILE:globals_job>\";ISKRA_SECOND_COPY=\"$<TARGET_FILE:second_copy>\"")

iskra_suite(error_origin_test SOURCES error_origin_test.cpp)
if(TARGET iskra_connector)
  add_dependencies(error_origin_test iskra_connector)
  target_compile_definitions(error_origin_test PRIVATE ISKRA_HAS_CONNECTOR)
endif()
