# In a release, this takes the place of Dependencies.cmake. Iskra's static libraries need the very
# versions of protobuf, Abseil and the rest that they were compiled against, and other systems have
# others, so the release brings them along. It has no headers of theirs, and defines none of their
# targets, so a project can still find its own.

if(NOT TARGET Iskra::bundled_libraries)
  get_filename_component(_iskra_folder "${CMAKE_CURRENT_LIST_DIR}/../../iskra/engine" REALPATH)
  file(GLOB _iskra_files "${_iskra_folder}/*")
  list(FILTER _iskra_files EXCLUDE REGEX "/libyaml-cpp[^/]*$") # Only the command reads YAML.

  add_library(Iskra::bundled_libraries INTERFACE IMPORTED)
  # A program's other libraries may need later versions of OpenSSL, zlib, zstd and LZ4, so those are
  # the system's. They are named by their sonames, which needs no development package.
  target_link_libraries(Iskra::bundled_libraries INTERFACE
    ${_iskra_files} -l:libssl.so.3 -l:libcrypto.so.3 -l:libz.so.1 -l:libzstd.so.1 -l:liblz4.so.1)
  # CMake would drop its own search path when it installs the program.
  target_link_options(Iskra::bundled_libraries INTERFACE "LINKER:-rpath,${_iskra_folder}")
endif()
