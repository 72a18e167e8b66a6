iskra_suite(storage_test
  SOURCES address_test.cpp binary_formats_test.cpp changing_input_test.cpp compression_test.cpp
          csv_test.cpp input_test.cpp json_test.cpp output_test.cpp store_text_test.cpp)
target_compile_definitions(storage_test PRIVATE ISKRA_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
set_source_files_properties(changing_input_test.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_BUILT_CONNECTOR="${PROJECT_BINARY_DIR}/bin/iskra-connector")

foreach(job IN ITEMS retried_job storage_job table/table_job)
  cmake_path(GET job FILENAME name)
  add_executable(${name} ${job}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE Iskra::iskra)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

# These suites start hundreds of processes, which takes ten times as long under a sanitizer.
set(timeout 600)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=)
  set(timeout 1200)
endif()

foreach(name Sync Mounts Updates)
  add_test(NAME Disk.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/disk_test.py ${name})
  set_tests_properties(Disk.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT ${timeout})
endforeach()

# `make test-stores` runs the other classes. The sanitizers' builds lack the connector, which
# scripts/configure --tests always adds.
set(store_tests HdfsSteps HdfsUpdates DiskRetries DiskResumes)
if(TARGET iskra_connector)
  target_sources(storage_test PRIVATE parquet_test.cpp)
  add_dependencies(storage_test iskra_connector)
  iskra_suite(table_test
    SOURCES table/bad_rows_test.cpp table/column_types_test.cpp table/delta_test.cpp
            table/partitions_test.cpp table/update_test.cpp table/where_test.cpp)
  add_dependencies(table_test iskra_connector)
  list(APPEND store_tests Disk S3 Azure Gcs Hdfs Signals S3Steps S3Updates)
  foreach(name IN ITEMS Files Disk S3)
    add_test(NAME Lake.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/table/with-peers ${name})
    set_tests_properties(Lake.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 900)
  endforeach()
endif()
foreach(name IN LISTS store_tests)
  add_test(NAME Store.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/stores_test.py ${name})
  set_tests_properties(Store.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT ${timeout})
endforeach()
