# Only `make bench` builds it.
add_executable(shuffle_jobs EXCLUDE_FROM_ALL shuffle_jobs.cpp)
target_link_libraries(shuffle_jobs PRIVATE Iskra::iskra)
set_target_properties(shuffle_jobs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
