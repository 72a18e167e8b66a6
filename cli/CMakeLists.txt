iskra_library(options SOURCES options.cpp submit.cpp
  LINKS iskra_core iskra_base CLI11::CLI11 fmt::fmt)
# Parsing a command line needs no speed, and CLI11 compiles several times faster without it.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

iskra_library(commands
  SOURCES client_lease.cpp client_mode.cpp cluster_mode.cpp driver_host.cpp driver_log.cpp
          job_commands.cpp job_request.cpp job_watch.cpp pod_log.cpp program_files.cpp remote.cpp
          terminal.cpp
  LINKS iskra_options iskra_packing iskra_bundle iskra_kubeconfig iskra_access iskra_kube
        iskra_storage iskra_core iskra_base fmt::fmt nlohmann_json::nlohmann_json)
# These wait for the network, and JSON is slow to optimise.
target_compile_options(iskra_commands PRIVATE -O0)

add_executable(iskra_kube_cli kube_main.cpp)
set_target_properties(iskra_kube_cli PROPERTIES OUTPUT_NAME iskra-kube)
target_include_directories(iskra_kube_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(iskra_kube_cli PRIVATE -O0)
target_link_libraries(iskra_kube_cli PRIVATE iskra_commands nlohmann_json::nlohmann_json)

add_executable(iskra_history history_main.cpp)
set_target_properties(iskra_history PROPERTIES OUTPUT_NAME iskra-history)
target_include_directories(iskra_history PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_history PRIVATE iskra_options iskra_driver iskra_storage iskra_core
                      iskra_base fmt::fmt)

add_executable(iskra_cli main.cpp)
set_target_properties(iskra_cli PROPERTIES OUTPUT_NAME iskra)
target_include_directories(iskra_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_cli PRIVATE iskra_options iskra_access iskra_core iskra_base fmt::fmt)
