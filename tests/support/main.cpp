// The main of every suite. A suite is its own executor, so that its tests can use local-cluster.
#include <gmock/gmock.h>
#include <iskra/run.h>

#include <cstdlib>

int main(int argc, char** argv) {
  setenv("ISKRA_CONNECTOR", ISKRA_CONNECTOR, 1);  // NOLINT(concurrency-mt-unsafe)
  iskra::serve_if_executor(argc, argv);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
