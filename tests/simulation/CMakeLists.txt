iskra_scheduler_suite(simulation_test
  SOURCES model_cluster.cpp model_executors.cpp model_journal.cpp random_lineage.cpp
          simulation.cpp simulation_test.cpp)

add_executable(scheduler_scale scale.cpp)
target_include_directories(scheduler_scale PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(scheduler_scale PRIVATE
  iskra_scheduler iskra_core fmt::fmt protobuf::libprotobuf-lite)
set_target_properties(scheduler_scale PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
