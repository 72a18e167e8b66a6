iskra_suite(executor_test SOURCES stored_blocks_test.cpp transfer_test.cpp)
