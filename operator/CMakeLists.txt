# The operator links no engine code. Its library exists for the tests, and is not installed.
add_library(iskra_operator STATIC
  attempt.cpp chart_hooks.cpp contention.cpp controller.cpp driver_launcher.cpp event_recorder.cpp
  job_objects.cpp leader_election.cpp metrics.cpp observer.cpp pod_builder.cpp reconciler.cpp
  status.cpp work_queue.cpp)
target_include_directories(iskra_operator PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_operator
  PUBLIC iskra_http_server iskra_kube iskra_base fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE OpenSSL::Crypto PkgConfig::PROMETHEUS Threads::Threads)

add_executable(iskra-operator main.cpp)
target_link_libraries(iskra-operator PRIVATE iskra_operator CLI11::CLI11)
