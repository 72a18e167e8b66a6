iskra_suite(oracle_test
  SOURCES oracle.cpp oracle_plans_test.cpp oracle_results_test.cpp oracle_text_test.cpp
  LINKS nlohmann_json::nlohmann_json)
target_compile_definitions(oracle_test
  PRIVATE ISKRA_SPARK_ORACLE="${CMAKE_CURRENT_SOURCE_DIR}/spark_oracle")

iskra_suite(api_test
  SOURCES operations_test.cpp property_test.cpp records_test.cpp scheduling_test.cpp
          sources_test.cpp state_test.cpp views_test.cpp)

iskra_suite(joins_test SOURCES broadcast_join_test.cpp planner_facts_test.cpp)

iskra_suite(sorts_test SOURCES large_keys_test.cpp sorts_test.cpp)

# The guards against silent wrong answers. An optimiser moves and reuses the places of locals, so
# the views are also tested as users compile them.
iskra_suite(guards_test
  SOURCES keys_test.cpp per_executor_test.cpp totals_test.cpp view_lifetimes_test.cpp)
set_source_files_properties(view_lifetimes_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
