# With ISKRA_FUZZ, which needs Clang, these are libFuzzer programs. Otherwise they are only linted.
function(iskra_fuzzer name)
  if(ISKRA_FUZZ)
    add_executable(${name} ${name}.cpp)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${ARGN} iskra_executor iskra_storage iskra_executor
                        iskra_core iskra_base fmt::fmt protobuf::libprotobuf-lite)
endfunction()

iskra_fuzzer(files_fuzzer)
iskra_fuzzer(formats_fuzzer Iskra::iskra)
iskra_fuzzer(peers_fuzzer)
iskra_fuzzer(records_fuzzer)
iskra_fuzzer(submission_fuzzer iskra_packing iskra_kubeconfig nlohmann_json::nlohmann_json)
iskra_fuzzer(text_fuzzer)
