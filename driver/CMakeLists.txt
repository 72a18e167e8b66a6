# The pure part of the driver, which the simulation runs. It links no engine, store or socket.
iskra_library(scheduler
  SOURCES scheduler/block_tracker.cpp scheduler/executor_table.cpp scheduler/hand_offs.cpp
          scheduler/output_tracker.cpp scheduler/planner.cpp scheduler/scheduler.cpp
          scheduler/scheduler_executors.cpp scheduler/scheduler_rollback.cpp
          scheduler/scheduler_slots.cpp scheduler/scheduler_stages.cpp
          scheduler/scheduler_stragglers.cpp scheduler/scheduler_tasks.cpp scheduler/task_queue.cpp
  LINKS iskra_core iskra_base fmt::fmt)

iskra_library(driver
  SOURCES cluster/allocator.cpp cluster/executor_server.cpp cluster/pod_backend.cpp
          cluster/pod_setup.cpp cluster/process_backend.cpp cluster/program_start.cpp
          cluster/remote_cluster.cpp dispatcher.cpp driver.cpp job_scope.cpp rdd/actions.cpp
          rdd/any_rdd.cpp rdd/async_action.cpp rdd/file_formats.cpp rdd/lineage.cpp
          rdd/narrow_nodes.cpp rdd/plan_text.cpp rdd/sampling.cpp rdd/sources.cpp rdd/statistics.cpp
          report/monitor.cpp report/reporter.cpp report/secret_patterns.cpp report/secrets.cpp
          report/translator.cpp saves.cpp session.cpp
  LINKS iskra_scheduler iskra_ui iskra_bundle iskra_access iskra_kube iskra_storage iskra_engine
        iskra_core iskra_base Threads::Threads fmt::fmt nlohmann_json::nlohmann_json
        protobuf::libprotobuf-lite)
add_dependencies(iskra_driver iskra_protocol)

# Compiled as one file, the members of each group share the cost of their headers.
set_target_properties(iskra_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(cluster/pod_backend.cpp cluster/pod_setup.cpp
  PROPERTIES UNITY_GROUP pods)
set_source_files_properties(report/monitor.cpp report/secrets.cpp report/translator.cpp
  PROPERTIES UNITY_GROUP monitor)
