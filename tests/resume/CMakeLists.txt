add_executable(resume_job resume_job.cpp)
target_link_libraries(resume_job PRIVATE Iskra::iskra)
target_compile_options(resume_job PRIVATE -O0)
set_target_properties(resume_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# `make test-stores` runs the class S3.
set(classes Cpp IskraJob)
if(ISKRA_BUILD_PYTHON)
  list(APPEND classes Python)
endif()
foreach(name IN LISTS classes)
  add_test(NAME Resume.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/resume_test.py ${name})
  set_tests_properties(Resume.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endforeach()

iskra_suite(journal_test SOURCES journal_test.cpp)
target_compile_definitions(journal_test PRIVATE
  ISKRA_JOURNAL_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/segment-v1")
