# A user's project whose job reads Parquet.
cmake_minimum_required(VERSION 3.21)
project(Totals LANGUAGES CXX)

find_package(Iskra REQUIRED)

add_executable(totals totals.cpp)
target_link_libraries(totals PRIVATE Iskra::iskra)
install(TARGETS totals)
