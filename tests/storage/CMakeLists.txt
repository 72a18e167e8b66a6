iskra_suite(storage_test
  SOURCES address_test.cpp binary_formats_test.cpp changing_input_test.cpp compression_test.cpp
          csv_test.cpp input_test.cpp json_test.cpp output_test.cpp store_text_test.cpp)
target_compile_definitions(storage_test PRIVATE ISKRA_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
set_source_files_properties(changing_input_test.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_BUILT_CONNECTOR="${PROJECT_BINARY_DIR}/bin/iskra-connector")

add_executable(storage_job storage_job.cpp)
target_include_directories(storage_job PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(storage_job PRIVATE Iskra::iskra)
target_compile_options(storage_job PRIVATE -O0)
set_target_properties(storage_job PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name Sync Mounts)
  add_test(NAME Disk.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/disk_test.py ${name})
  set_tests_properties(Disk.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 300)
endforeach()

# `make test-stores` runs the other classes. The sanitizers' builds lack the connector, which
# scripts/configure --tests always adds.
set(store_tests HdfsSteps)
if(TARGET iskra_connector)
  target_sources(storage_test PRIVATE parquet_test.cpp)
  add_dependencies(storage_test iskra_connector)
  list(APPEND store_tests Disk S3 Azure Gcs Hdfs Signals S3Steps)
endif()
foreach(name IN LISTS store_tests)
  add_test(NAME Store.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/stores_test.py ${name})
  set_tests_properties(Store.${name} PROPERTIES ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
endforeach()
