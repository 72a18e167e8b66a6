# What the operator shares with the engine: errors, logging and the version.
iskra_library(base SOURCES error.cpp log.cpp version.cpp LINKS fmt::fmt spdlog::spdlog)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_VERSION="${PROJECT_VERSION}")

iskra_library(http SOURCES cpprest_client.cpp proxy.cpp
  LINKS iskra_base Boost::headers cpprestsdk::cpprest fmt::fmt OpenSSL::SSL Threads::Threads)
# Without this, cpprestsdk defines a macro U, which breaks other libraries' templates.
target_compile_definitions(iskra_http PRIVATE _TURN_OFF_PLATFORM_STRING)

iskra_library(http_server SOURCES http_server.cpp socket_owner.cpp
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
  SOURCES base64.cpp byte_scan.cpp bytes.cpp conversation.cpp engine_id.cpp environment.cpp file.cpp
          folding.cpp frame.cpp global_guard.cpp global_snapshot.cpp global_symbols.cpp
          held_blocks.cpp key_audit.cpp message_header.cpp net.cpp partitioner.cpp plan.cpp
          process.cpp random.cpp registry.cpp running_task.cpp scratch_space.cpp settings.cpp
          signals.cpp text.cpp view_guard.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/protocol.pb.cc
  LINKS iskra_base Boost::headers OpenSSL::Crypto PkgConfig::LZ4 PkgConfig::XXHASH Threads::Threads
        fmt::fmt nlohmann_json::nlohmann_json protobuf::libprotobuf-lite)
target_include_directories(iskra_core SYSTEM PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}>)
add_dependencies(iskra_core iskra_protocol)

file(SHA256 ${protocol} protocol_hash)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protocol})
set_source_files_properties(engine_id.cpp PROPERTIES
  COMPILE_DEFINITIONS ISKRA_PROTOCOL_HASH="${protocol_hash}")
