# A user's project, which tests/portability/compilers builds with each compiler against an installed
# Iskra. It holds the examples, and the tests of what the headers leave to the compiler: the table of
# functions, captures, records, keys, the lifetimes of views, and globals.
cmake_minimum_required(VERSION 3.21)
project(PortableJobs LANGUAGES CXX)

find_package(Iskra REQUIRED)
find_package(GTest REQUIRED)
set(ISKRA_BUILD "" CACHE PATH "The build that was installed, for the headers that it generated")
cmake_path(SET checkout NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)
link_libraries(Iskra::iskra)

foreach(path IN ITEMS examples/groupby examples/join examples/pagerank examples/sort
                      examples/wordcount tests/portability/answers_job tests/runtime/globals_job)
  cmake_path(GET path FILENAME name)
  add_executable(${name} ${checkout}/${path}.cpp)
  target_compile_options(${name} PRIVATE -O2)
endforeach()

set(sources api/keys_test.cpp api/per_executor_test.cpp api/planner_facts_test.cpp
            api/records_test.cpp api/totals_test.cpp api/view_lifetimes_test.cpp
            runtime/globals_test.cpp
            support/context.cpp support/files.cpp support/main.cpp support/process.cpp)
list(TRANSFORM sources PREPEND ${checkout}/tests/)
add_executable(headers_test ${sources})
target_include_directories(headers_test PRIVATE ${checkout})
target_include_directories(headers_test SYSTEM PRIVATE ${ISKRA_BUILD})
target_link_libraries(headers_test PRIVATE GTest::gmock)
target_compile_definitions(headers_test PRIVATE
  ISKRA_CONNECTOR="" ISKRA_GLOBALS_JOB="$<TARGET_FILE:globals_job>"
  ISKRA_SECOND_COPY="$<TARGET_FILE:second_copy>")
set_source_files_properties(${checkout}/tests/api/view_lifetimes_test.cpp
  PROPERTIES COMPILE_OPTIONS -O2)

add_library(second_copy MODULE ${checkout}/tests/runtime/second_copy.cpp)
target_link_options(second_copy PRIVATE -Wl,--exclude-libs,ALL)
