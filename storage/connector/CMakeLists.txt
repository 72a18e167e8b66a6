find_library(ARROW_LIBRARY arrow HINTS ${ISKRA_ARROW_PREFIX}/lib NO_CACHE REQUIRED)
find_library(PARQUET_LIBRARY parquet HINTS ${ISKRA_ARROW_PREFIX}/lib NO_CACHE REQUIRED)
cmake_path(GET ARROW_LIBRARY PARENT_PATH arrow_folder)

add_executable(iskra_connector hybrid_calendar.cpp main.cpp parquet_columns.cpp parquet_reader.cpp
                               parquet_writer.cpp spark_times.cpp stores.cpp)
target_include_directories(iskra_connector PRIVATE ${PROJECT_SOURCE_DIR}
                                                   ${PROJECT_SOURCE_DIR}/include)
# After the system's, so that Arrow's copies of other libraries' headers are not used.
target_compile_options(iskra_connector PRIVATE -idirafter${ISKRA_ARROW_PREFIX}/include
                                               -fno-sanitize=all)
# Arrow brings its own OpenSSL, protobuf and zstd. So the engine's libraries are named as files,
# without what they link, and only the few objects that are needed come out of them.
target_link_libraries(iskra_connector PRIVATE
  $<TARGET_FILE:iskra_storage> $<TARGET_FILE:iskra_core> $<TARGET_FILE:iskra_base>
  ${PARQUET_LIBRARY} ${ARROW_LIBRARY} PkgConfig::XXHASH Threads::Threads fmt::fmt)
add_dependencies(iskra_connector iskra_storage)
target_link_options(iskra_connector PRIVATE -Wl,--allow-shlib-undefined)
# The first folder is where an image has Arrow.
set_target_properties(iskra_connector PROPERTIES
  OUTPUT_NAME iskra-connector
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib/iskra;${arrow_folder}")
# Most of the time that one of these files takes is Arrow's headers, so they compile as one.
set_target_properties(iskra_connector PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
