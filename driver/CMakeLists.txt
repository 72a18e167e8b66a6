iskra_library(driver
  SOURCES actions.cpp allocator.cpp any_rdd.cpp async_action.cpp block_tracker.cpp dispatcher.cpp
          driver.cpp executor_server.cpp executor_table.cpp file_formats.cpp hand_offs.cpp
          job_scope.cpp lineage.cpp narrow_nodes.cpp output_tracker.cpp plan_text.cpp planner.cpp
          process_backend.cpp remote_cluster.cpp reporter.cpp sampling.cpp scheduler.cpp
          scheduler_executors.cpp scheduler_rollback.cpp scheduler_stragglers.cpp scheduler_tasks.cpp
          scheduler_slots.cpp scheduler_stages.cpp session.cpp sources.cpp statistics.cpp
          task_queue.cpp pod_backend.cpp pod_setup.cpp program_start.cpp
  LINKS iskra_bundle iskra_access iskra_kube iskra_storage iskra_core iskra_base Threads::Threads
        fmt::fmt nlohmann_json::nlohmann_json protobuf::libprotobuf-lite)
add_dependencies(iskra_driver iskra_protocol)

# As one file, these two share the cost of JSON's templates.
set_target_properties(iskra_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(pod_backend.cpp pod_setup.cpp PROPERTIES UNITY_GROUP pods)

add_subdirectory(ui)
