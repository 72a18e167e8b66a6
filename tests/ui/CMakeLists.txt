iskra_suite(ui_test SOURCES application_test.cpp log_test.cpp secrets_test.cpp
            LINKS iskra_http_server)
target_compile_definitions(ui_test PRIVATE ISKRA_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
set_target_properties(ui_test PROPERTIES UNITY_BUILD ON)

add_executable(ui_job ui_job.cpp)
target_link_libraries(ui_job PRIVATE Iskra::iskra)
target_compile_options(ui_job PRIVATE -Og)
set_target_properties(ui_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Debian's Python, which has Selenium.
foreach(name IN ITEMS api browser diagnosis)
  add_test(NAME Ui.${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(Ui.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endforeach()
