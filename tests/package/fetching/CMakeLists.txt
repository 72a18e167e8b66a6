# A user's project that builds Iskra as a part of itself, from the git repository at ISKRA_URL.
cmake_minimum_required(VERSION 3.25)
project(MyJob LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(Iskra GIT_REPOSITORY ${ISKRA_URL} GIT_TAG main)
FetchContent_MakeAvailable(Iskra)

add_executable(myjob ../project/myjob.cpp)
target_link_libraries(myjob PRIVATE Iskra::iskra)
