add_executable(scripted_job scripted_job.cpp)
target_link_libraries(scripted_job PRIVATE Iskra::iskra)
# Optimised just enough that it does not warn of being slow.
target_compile_options(scripted_job PRIVATE -Og)
set_target_properties(scripted_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(ISKRA_BUILD_EXAMPLES)
  iskra_suite(cli_test SOURCES examples_test.cpp submit_test.cpp kubernetes_test.cpp
    pod_log_test.cpp properties_test.cpp
    LINKS iskra_commands iskra_options iskra_packing iskra_kube nlohmann_json::nlohmann_json)
  add_dependencies(cli_test iskra_kube_cli)
  add_dependencies(cli_test iskra_cli scripted_job groupby join pagerank sort taggen wordcount)
  target_compile_definitions(cli_test PRIVATE
    ISKRA_COMMAND="$<TARGET_FILE:iskra_cli>"
    ISKRA_DICTIONARY="${PROJECT_SOURCE_DIR}/scripts/dictionary"
    ISKRA_EXAMPLES="$<TARGET_FILE_DIR:wordcount>"
    ISKRA_SCRIPTED_JOB="$<TARGET_FILE:scripted_job>")

  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME Commands.OnAnApiServerWithFaults
           COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py)
  set_tests_properties(Commands.OnAnApiServerWithFaults PROPERTIES
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}" TIMEOUT 600)
endif()
