# The web UI and the event log, which are part of the driver's library.

function(iskra_read_assets variable)
  set(all "")
  foreach(name IN LISTS ARGN)
    file(READ assets/${name} text)
    string(APPEND all "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS assets/${name})
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

iskra_read_assets(script elements.js charts.js graph.js pages.js main.js)
iskra_read_assets(style style.css)
configure_file(assets.cpp.in assets.cpp @ONLY)

target_sources(iskra_driver PRIVATE
  application.cpp findings.cpp history.cpp log_reader.cpp log_writer.cpp metrics.cpp monitor.cpp
  page.cpp records.cpp secret_patterns.cpp secrets.cpp shapes.cpp site.cpp translator.cpp
  views.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_link_libraries(iskra_driver PRIVATE iskra_http_server OpenSSL::Crypto PkgConfig::PROMETHEUS)

# Compiled as two files, they share the cost of their headers.
set_source_files_properties(records.cpp site.cpp views.cpp TARGET_DIRECTORY iskra_driver
  PROPERTIES UNITY_GROUP ui_json)
set_source_files_properties(application.cpp findings.cpp history.cpp log_reader.cpp log_writer.cpp
  metrics.cpp monitor.cpp page.cpp secrets.cpp shapes.cpp translator.cpp
  TARGET_DIRECTORY iskra_driver PROPERTIES UNITY_GROUP ui)
