# `make test-compilers` and `make test-arm64` hold other builds of this job to the same samples.
add_executable(answers_job answers_job.cpp)
target_link_libraries(answers_job PRIVATE Iskra::iskra)
# An optimiser is what fuses a multiplication with an addition.
target_compile_options(answers_job PRIVATE $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,-O2,-O0>)
set_target_properties(answers_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME Portability.AJobGivesTheAnswersAndTheBytesOfTheSamples
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-answers $<TARGET_FILE:answers_job>)
