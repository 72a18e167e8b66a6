iskra_library(options SOURCES options.cpp properties.cpp submit.cpp submitted_settings.cpp
  LINKS iskra_core iskra_base CLI11::CLI11 PkgConfig::ABSL fmt::fmt nlohmann_json::nlohmann_json)
# Parsing a command line needs no speed, and CLI11 and JSON compile several times faster without it.
set_source_files_properties(options.cpp properties.cpp PROPERTIES COMPILE_OPTIONS -O0)

iskra_library(commands
  SOURCES kube/attachment.cpp kube/batch_pod.cpp kube/client_lease.cpp kube/client_mode.cpp
          kube/cluster_mode.cpp kube/driver_host.cpp kube/driver_log.cpp kube/forwarded_port.cpp
          kube/job_commands.cpp kube/job_request.cpp kube/job_watch.cpp
          kube/logs_command.cpp kube/manual_run.cpp kube/pod_log.cpp kube/port_forward.cpp
          kube/program_files.cpp kube/remote.cpp kube/retrying_client.cpp kube/terminal.cpp
          kube/upload.cpp kube/wait_command.cpp kube/web_socket.cpp
  LINKS iskra_options iskra_packing iskra_bundle iskra_kubeconfig iskra_access iskra_kube
        iskra_http iskra_ui iskra_storage iskra_core iskra_base Boost::headers OpenSSL::SSL
        PkgConfig::ABSL fmt::fmt nlohmann_json::nlohmann_json)
# These wait for the network, and JSON is slow to optimise.
target_compile_options(iskra_commands PRIVATE -O0)

add_executable(iskra_kube_cli kube/main.cpp)
set_target_properties(iskra_kube_cli PROPERTIES OUTPUT_NAME iskra-kube)
target_include_directories(iskra_kube_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(iskra_kube_cli PRIVATE -O0)
target_link_libraries(iskra_kube_cli PRIVATE iskra_commands nlohmann_json::nlohmann_json)

add_executable(iskra_history history_main.cpp)
set_target_properties(iskra_history PROPERTIES OUTPUT_NAME iskra-history)
target_include_directories(iskra_history PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_history PRIVATE iskra_options iskra_ui iskra_storage iskra_core
                      iskra_base fmt::fmt)

add_executable(iskra_cli main.cpp)
set_target_properties(iskra_cli PROPERTIES OUTPUT_NAME iskra)
target_include_directories(iskra_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_cli PRIVATE iskra_options iskra_core iskra_base fmt::fmt)
