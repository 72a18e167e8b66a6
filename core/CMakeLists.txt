# What the operator shares with the engine: errors, logging and the version.
iskra_library(base SOURCES base/error.cpp base/line_throttle.cpp base/log.cpp base/quote.cpp
          base/version.cpp
  LINKS PkgConfig::ABSL fmt::fmt nlohmann_json::nlohmann_json)
# Debian 13's g++ 13 links with its own copy of the C++ runtime, which is too old for the system's
# libraries. So a program that it links names the runtime that it will load.
set(version $<CXX_COMPILER_VERSION>)
set(is_13 "$<VERSION_GREATER_EQUAL:${version},13>,$<VERSION_LESS:${version},14>")
target_link_libraries(iskra_base PRIVATE "$<$<AND:$<CXX_COMPILER_ID:GNU>,${is_13}>:-l:libstdc++.so.6>")
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_VERSION="${PROJECT_VERSION}")

iskra_library(http SOURCES net/cpprest_client.cpp net/proxy.cpp
  LINKS iskra_base Boost::headers cpprestsdk::cpprest fmt::fmt OpenSSL::SSL Threads::Threads)
# Without this, cpprestsdk defines a macro U, which breaks other libraries' templates.
target_compile_definitions(iskra_http PRIVATE _TURN_OFF_PLATFORM_STRING)

iskra_library(http_server SOURCES net/http_server.cpp net/socket_owner.cpp
  LINKS iskra_base Boost::headers fmt::fmt Threads::Threads)
# Beast compiles much faster like this, and it only waits for the network.
target_compile_options(iskra_http_server PRIVATE -Og)

set(protocol ${CMAKE_CURRENT_SOURCE_DIR}/protocol.proto)
add_custom_command(
  OUTPUT protocol.pb.cc protocol.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR} ${protocol}
  DEPENDS ${protocol})
add_custom_target(iskra_protocol DEPENDS protocol.pb.h)

iskra_library(core
  SOURCES globals/guard.cpp globals/snapshot.cpp globals/symbols.cpp net/blocks/block_server.cpp
          net/client.cpp net/engine_id.cpp net/listener.cpp net/message_header.cpp net/server.cpp
          net/tcp.cpp net/tls_session.cpp net/tls_socket.cpp os/blob_store.cpp os/cgroup.cpp
          os/file.cpp os/message_socket.cpp os/process.cpp os/resources.cpp os/scratch_space.cpp
          os/shared_memory.cpp os/output_tap.cpp os/signals.cpp
          plan/fingerprint.cpp
          plan/plan.cpp plan/registry.cpp record/buffer.cpp record/byte_scan.cpp record/codec.cpp
          record/column_types.cpp record/folding.cpp record/key.cpp record/new_and_delete.cpp
          record/partitioner.cpp record/quarantine.cpp record/random.cpp record/sort_bytes.cpp
          record/text.cpp record/view_guard.cpp settings.cpp settings_json.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/protocol.pb.cc
  LINKS iskra_base Boost::headers OpenSSL::SSL PkgConfig::XXHASH Threads::Threads
        fmt::fmt nlohmann_json::nlohmann_json protobuf::libprotobuf-lite)
target_include_directories(iskra_core SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>)
add_dependencies(iskra_core iskra_protocol)
# Only Highway's headers are used, so programs that link Iskra do without it.
pkg_check_modules(HWY REQUIRED libhwy)
target_include_directories(iskra_core SYSTEM PRIVATE ${HWY_INCLUDE_DIRS})

file(SHA256 ${protocol} protocol_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protocol})
set_source_files_properties(net/engine_id.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_PROTOCOL_HASH="${protocol_hash}")
