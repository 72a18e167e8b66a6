# How every target of the project is compiled.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
if(ISKRA_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()
add_link_options(-Wl,--as-needed)

# On arm64, char is unsigned and a * b + c is rounded once, so keys would sort, and sums come out,
# otherwise than on x86. These options undo both, here and in the programs that link Iskra.
set(ISKRA_ARITHMETIC_OPTIONS "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(ISKRA_ARITHMETIC_OPTIONS -fsigned-char -ffp-contract=off)
  add_compile_options(-Wno-psabi) # Its notes are about linking with the code of GCC 9.
endif()
add_compile_options(${ISKRA_ARITHMETIC_OPTIONS})

# A static library of the project: iskra_library(NAME SOURCES files... [LINKS libraries...]).
# It is named iskra_NAME and sees the source root, so that includes read "folder/file.h".
function(iskra_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(iskra_${name} STATIC ${arg_SOURCES})
  target_include_directories(iskra_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(iskra_${name} PRIVATE ${arg_LINKS})
  set_property(GLOBAL APPEND PROPERTY ISKRA_LIBRARIES iskra_${name})
endfunction()
