# Refuses a compiler that is too old, as iskra/iskra.h does. The installed package reads this too.

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 19))
  # CMake does not wrap a message that starts with a space.
  message(FATAL_ERROR " ${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_VERSION} is too old. "
                      "Iskra needs g++ 12 or later, or clang 19 or later.")
endif()
