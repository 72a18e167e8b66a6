iskra_suite(spill_test SOURCES spill_test.cpp)
