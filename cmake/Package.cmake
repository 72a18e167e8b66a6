# The .deb. It leaves out the connector, since Debian has no Arrow for it to depend on.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME iskra)
set(CPACK_PACKAGE_CONTACT "The Iskra project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Spark's RDD model in C++20, made for Kubernetes")
set(CPACK_PACKAGE_DESCRIPTION "The iskra command, the C++ library and the Python package.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, cmake, g++, make")
# What find_package(Iskra) looks for.
set(depends libabsl-dev libbz2-dev libcpprest-dev libfmt-dev libisal-dev liblz4-dev
            libprotobuf-dev libsimdjson-dev libssl-dev libxxhash-dev libzstd-dev
            pkg-config prometheus-cpp-dev zlib1g-dev)
if(ISKRA_BUILD_PYTHON)
  list(APPEND depends python3 python3-cloudpickle)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
