# Arrow, and the stores' own libraries that it is built on.
foreach(name IN ITEMS parquet aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp azure-storage-blobs
                      azure-storage-common azure-identity azure-core curl arrow)
  unset(library)
  find_library(library ${name} PATHS ${ISKRA_ARROW_PREFIX}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
  list(APPEND libraries ${library})
endforeach()
cmake_path(GET library PARENT_PATH arrow_folder)

add_executable(iskra_connector
  azure_bucket.cpp gcs_bucket.cpp main.cpp objects.cpp parquet/column_builder.cpp
  parquet/column_sources.cpp parquet/conversions.cpp parquet/file.cpp parquet/hybrid_calendar.cpp
  parquet/reader.cpp parquet/spark_columns.cpp parquet/spark_times.cpp parquet/writer.cpp s3_bucket.cpp transfer.cpp)
target_include_directories(iskra_connector PRIVATE ${PROJECT_SOURCE_DIR}
                                                   ${PROJECT_SOURCE_DIR}/include)
# After the system's, so that Arrow's copies of other libraries' headers are not used.
target_compile_options(iskra_connector PRIVATE -idirafter${ISKRA_ARROW_PREFIX}/include
                                               -fno-sanitize=all)
# Arrow brings its own OpenSSL, protobuf and zstd. So the engine's libraries are named as files,
# without what they link, and only the few objects that are needed come out of them.
target_link_libraries(iskra_connector PRIVATE
  $<TARGET_FILE:iskra_storage> $<TARGET_FILE:iskra_core> $<TARGET_FILE:iskra_base>
  ${libraries} PkgConfig::ABSL PkgConfig::XXHASH Threads::Threads fmt::fmt)
add_dependencies(iskra_connector iskra_storage)
target_link_options(iskra_connector PRIVATE -Wl,--allow-shlib-undefined
  -Wl,--export-dynamic-symbol=curl_easy_perform,--export-dynamic-symbol=curl_multi_add_handle)
# The first folder is where an image has Arrow.
set_target_properties(iskra_connector PROPERTIES
  OUTPUT_NAME iskra-connector
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/../lib/iskra;${arrow_folder}")
# Most of the time that one of these files takes is Arrow's headers, so they compile as one.
set_target_properties(iskra_connector PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# These have headers of their own, and only wait for the network.
set_source_files_properties(azure_bucket.cpp s3_bucket.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Og)
