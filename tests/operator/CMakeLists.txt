find_package(GTest REQUIRED)

iskra_kube_suite(operator_test
  SOURCES admission_test.cpp controller_test.cpp job_defaults_test.cpp job_objects_test.cpp
          reconciler_test.cpp running_test.cpp schedule_test.cpp
  LINKS iskra_operator)
