iskra_suite(executor_test
  SOURCES shuffle_reader_test.cpp stored_blocks_test.cpp transfer_test.cpp)
