iskra_library(kube
  SOURCES api_client.cpp contract.cpp credentials.cpp cron_job.cpp objects.cpp watcher.cpp job.cpp
          json.cpp quantity.cpp time.cpp
  LINKS iskra_http iskra_base fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto Threads::Threads)
# Most of the time that one of these files takes is JSON's templates, so they compile as one.
set_target_properties(iskra_kube PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# A user's way into a cluster, which a driver in client mode shares.
iskra_library(access SOURCES login/access.cpp
  LINKS iskra_kube iskra_core iskra_base fmt::fmt nlohmann_json::nlohmann_json)

# Only the command reads YAML, so the installed package does not ask for yaml-cpp.
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp)
iskra_library(kubeconfig SOURCES login/kubeconfig.cpp login/yaml.cpp
  LINKS iskra_kube iskra_core iskra_base OpenSSL::Crypto PkgConfig::YAML fmt::fmt
        nlohmann_json::nlohmann_json)
target_compile_options(iskra_kubeconfig PRIVATE -O0)
