# What a driver needs in order to serve its own program.
iskra_library(bundle SOURCES kept_upload.cpp manifest.cpp source.cpp
  LINKS iskra_kube iskra_storage iskra_core iskra_base OpenSSL::Crypto fmt::fmt
        nlohmann_json::nlohmann_json)

# Takes a program apart, and puts it together.
iskra_library(packing SOURCES assembly.cpp executable.cpp
  LINKS iskra_bundle iskra_access iskra_core iskra_base fmt::fmt)

add_executable(iskra_launcher main.cpp upload_server.cpp)
set_target_properties(iskra_launcher PROPERTIES OUTPUT_NAME iskra-launcher)
target_include_directories(iskra_launcher PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(iskra_launcher PRIVATE iskra_packing iskra_access iskra_kube iskra_storage
                      iskra_core iskra_base Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
# Beast compiles several times faster like this, and a pod reads only a few requests.
set_source_files_properties(upload_server.cpp PROPERTIES COMPILE_OPTIONS -O0)
