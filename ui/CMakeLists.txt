# The web UI and the event log. They work from records alone, and link no scheduler.

function(iskra_read_assets variable)
  set(all "")
  foreach(name IN LISTS ARGN)
    file(READ page/${name} text)
    string(APPEND all "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

iskra_read_assets(script elements.js charts.js graph.js tasks.js pages.js redraw.js
                  navigation.js main.js)
iskra_read_assets(style style.css)
configure_file(server/assets.cpp.in assets.cpp @ONLY)

iskra_library(ui
  SOURCES event_log/reader.cpp event_log/writer.cpp model/application.cpp model/findings.cpp
          model/losses.cpp model/remedies.cpp model/skew.cpp
          model/records.cpp server/history.cpp server/metrics.cpp server/page.cpp server/shapes.cpp
          server/site.cpp server/views.cpp ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  LINKS iskra_http_server iskra_storage iskra_core iskra_base OpenSSL::Crypto PkgConfig::PROMETHEUS
        fmt::fmt nlohmann_json::nlohmann_json)

target_sources(iskra_ui PRIVATE event_log/output.cpp server/logs.cpp)

# Compiled as two files, they share the cost of their headers.
set_target_properties(iskra_ui PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(model/records.cpp server/site.cpp server/views.cpp
  PROPERTIES UNITY_GROUP json)
set_source_files_properties(event_log/reader.cpp event_log/writer.cpp model/application.cpp
  model/losses.cpp model/remedies.cpp model/skew.cpp
  model/findings.cpp server/history.cpp server/metrics.cpp server/page.cpp server/shapes.cpp
  PROPERTIES UNITY_GROUP model)
