# Only `make bench` builds these, as the target bench_jobs.
add_custom_target(bench_jobs)

function(iskra_bench_job source)
  string(MAKE_C_IDENTIFIER bench_${source} target)
  cmake_path(GET source FILENAME name)
  cmake_path(GET source PARENT_PATH folder)
  add_executable(${target} EXCLUDE_FROM_ALL ${source}.cpp)
  target_link_libraries(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  add_dependencies(bench_jobs ${target})
endfunction()

foreach(source IN ITEMS shuffle_jobs table_jobs records/components records/delays records/q1
                        records/q3 records/sessions records/visitors records/wide remedies/jobs)
  iskra_bench_job(${source} Iskra::iskra)
endforeach()

# These show the limit of this very processor, and use AVX2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(name IN ITEMS sort wordcount)
    iskra_bench_job(floor/${name} Threads::Threads)
    target_compile_options(bench_floor_${name} PRIVATE -O3 -march=native)
  endforeach()
endif()
