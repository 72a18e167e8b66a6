# What `cmake --install` gives: the command, the headers, and the package for find_package(Iskra).

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

option(ISKRA_BUNDLED_LIBRARIES
       "Install for a release, which brings its own copies of the libraries that Iskra links" OFF)
mark_as_advanced(ISKRA_BUNDLED_LIBRARIES)

# The engine is compiled against these but links nothing of them, so its users do without.
set(ISKRA_HEADER_ONLY_PACKAGES "Boost|CLI11|nlohmann_json")
set(ISKRA_HEADER_ONLY_TARGETS "Boost::(boost|headers)|CLI11::CLI11|nlohmann_json::nlohmann_json")

# Installs a library and the project's libraries that it links, which leaves out the operator's.
function(iskra_install_library target)
  get_target_property(installed ${target} ISKRA_INSTALLED)
  if(installed)
    return()
  endif()
  set_property(TARGET ${target} PROPERTY ISKRA_INSTALLED TRUE)
  install(TARGETS ${target} EXPORT IskraTargets)

  get_property(links TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
  set(left_out "${ISKRA_HEADER_ONLY_TARGETS}")
  if(ISKRA_BUNDLED_LIBRARIES)
    set(left_out "LINK_ONLY:[A-Za-z0-9_]+::")
  endif()
  list(TRANSFORM links REPLACE ".+" "$<BUILD_INTERFACE:\\0>" REGEX "${left_out}")
  if(ISKRA_BUNDLED_LIBRARIES)
    list(APPEND links "$<INSTALL_INTERFACE:$<LINK_ONLY:Iskra::bundled_libraries>>")
  endif()
  set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES "${links}")

  get_property(ours GLOBAL PROPERTY ISKRA_LIBRARIES)
  foreach(library IN LISTS ours)
    if(library IN_LIST links OR "$<LINK_ONLY:${library}>" IN_LIST links)
      iskra_install_library(${library})
    endif()
  endforeach()
endfunction()

iskra_install_library(iskra)
install(TARGETS iskra_marker EXPORT IskraTargets OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/iskra)
install(TARGETS iskra_cli iskra_history iskra_kube_cli iskra_launcher)
if(TARGET iskra_connector)
  install(TARGETS iskra_connector COMPONENT connector)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/iskra DESTINATION include)

file(READ ${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake ISKRA_DEPENDENCIES)
string(REGEX REPLACE "find_package\\((${ISKRA_HEADER_ONLY_PACKAGES}) [^)]*\\)\n" ""
       ISKRA_DEPENDENCIES "${ISKRA_DEPENDENCIES}")
if(ISKRA_BUNDLED_LIBRARIES)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/BundledLibraries.cmake ISKRA_DEPENDENCIES)
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/IskraConfig.cmake.in package/IskraConfig.cmake @ONLY)
write_basic_package_version_file(package/IskraConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set(ISKRA_PACKAGE_DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/Iskra)
install(EXPORT IskraTargets NAMESPACE Iskra:: DESTINATION ${ISKRA_PACKAGE_DESTINATION})
install(FILES ${PROJECT_BINARY_DIR}/package/IskraConfig.cmake
              ${PROJECT_BINARY_DIR}/package/IskraConfigVersion.cmake
              ${CMAKE_CURRENT_LIST_DIR}/IskraCompiler.cmake
        DESTINATION ${ISKRA_PACKAGE_DESTINATION})
