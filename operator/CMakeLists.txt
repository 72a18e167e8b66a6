# The operator links no engine code. Its library exists for the tests, and is not installed.
add_library(iskra_operator STATIC
  chart_hooks.cpp controller.cpp driver_launcher.cpp event_recorder.cpp leader_election.cpp
  metrics.cpp observer.cpp work_queue.cpp
  kueue/kueue_client.cpp kueue/workload.cpp kueue/workload_cache.cpp
  objects/executor_grants.cpp objects/job_defaults.cpp objects/job_objects.cpp
  objects/pod_builder.cpp
  reconcile/admission.cpp reconcile/attempt.cpp reconcile/contention.cpp reconcile/reconciler.cpp
  reconcile/status.cpp
  schedule/schedule_controller.cpp schedule/schedule_reconciler.cpp schedule/timetable.cpp)
target_include_directories(iskra_operator PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_operator
  PUBLIC iskra_http_server iskra_kube iskra_base fmt::fmt nlohmann_json::nlohmann_json
         PkgConfig::ABSL
  PRIVATE OpenSSL::Crypto PkgConfig::PROMETHEUS Threads::Threads)

add_executable(iskra-operator main.cpp)
target_link_libraries(iskra-operator PRIVATE iskra_operator CLI11::CLI11)
