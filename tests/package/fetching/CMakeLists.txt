# A user's project that builds Iskra as a part of itself, from the git repository at ISKRA_URL.
cmake_minimum_required(VERSION 3.25)
project(Totals LANGUAGES CXX)

set(ISKRA_BUILD_CONNECTOR ON)
include(FetchContent)
FetchContent_Declare(Iskra GIT_REPOSITORY ${ISKRA_URL} GIT_TAG main)
FetchContent_MakeAvailable(Iskra)

add_executable(totals ../reading/totals.cpp)
target_link_libraries(totals PRIVATE Iskra::iskra)
