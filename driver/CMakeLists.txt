# The pure part of the driver, which the simulation runs. It uses no engine, store, socket, thread
# or clock.
iskra_library(scheduler
  SOURCES cluster/allocator.cpp cluster/executor_manager.cpp dispatcher.cpp
          journal/earlier_tasks.cpp
          scheduler/executors/decommissioner.cpp scheduler/executors/executor_table.cpp
          scheduler/failure_policy.cpp scheduler/jobs/job.cpp scheduler/jobs/join_planner.cpp
          scheduler/jobs/progress_tracker.cpp scheduler/jobs/shuffle_input.cpp
          scheduler/jobs/stage_graph.cpp scheduler/jobs/task_planner.cpp
          scheduler/outputs/block_tracker.cpp scheduler/outputs/broadcast_sources.cpp
          scheduler/outputs/location_log.cpp scheduler/outputs/output_tracker.cpp
          scheduler/outputs/resumption.cpp
          scheduler/outputs/rollback.cpp scheduler/planner.cpp scheduler/scheduler.cpp
          scheduler/tasks/attempt_tracker.cpp scheduler/tasks/placement.cpp
          scheduler/tasks/speculator.cpp scheduler/tasks/task_queue.cpp scheduler/tasks/timeouts.cpp
  LINKS iskra_core iskra_base fmt::fmt protobuf::libprotobuf-lite)
add_dependencies(iskra_scheduler iskra_protocol)

iskra_library(driver
  SOURCES cluster/block_service.cpp cluster/executor_server.cpp cluster/pod_backend.cpp
          cluster/pod_setup.cpp cluster/process_backend.cpp cluster/program_start.cpp
          cluster/remote_cluster.cpp driver.cpp exit_hooks.cpp job_scope.cpp journal/claim.cpp
          journal/fingerprints.cpp journal/folder.cpp journal/identity.cpp journal/journal.cpp
          journal/log.cpp journal/segment.cpp rdd/actions.cpp rdd/any_rdd.cpp
          rdd/async_action.cpp rdd/checkpoint_files.cpp
          rdd/file_formats.cpp rdd/lineage.cpp rdd/narrow_nodes.cpp
          rdd/plan_text.cpp rdd/sampling.cpp rdd/save.cpp
          rdd/sources.cpp rdd/statistics.cpp report/monitor.cpp
          report/log_keeper.cpp
          report/reporter.cpp report/secret_patterns.cpp report/secrets.cpp report/translator.cpp
          report/stage_counts.cpp
          saves.cpp session.cpp
  LINKS iskra_scheduler iskra_ui iskra_bundle iskra_access iskra_kube iskra_storage iskra_engine
        iskra_core iskra_base Threads::Threads fmt::fmt nlohmann_json::nlohmann_json
        OpenSSL::Crypto protobuf::libprotobuf-lite)
add_dependencies(iskra_driver iskra_protocol)

# Compiled as one file, the members of each group share the cost of their headers.
set_target_properties(iskra_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(cluster/pod_backend.cpp cluster/pod_setup.cpp
  PROPERTIES UNITY_GROUP pods)
set_source_files_properties(report/monitor.cpp report/secrets.cpp report/translator.cpp
  PROPERTIES UNITY_GROUP monitor)
set_source_files_properties(journal/claim.cpp journal/folder.cpp journal/identity.cpp
                            journal/journal.cpp journal/log.cpp PROPERTIES UNITY_GROUP journal)
