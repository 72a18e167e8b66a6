# The library that programs link.
add_library(iskra STATIC clusters.cpp context.cpp role.cpp run.cpp)
add_library(Iskra::iskra ALIAS iskra)
# The Python module must not pull in role.cpp's initialiser, or its executors would run the script.
set_source_files_properties(role.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(iskra
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_features(iskra PUBLIC cxx_std_20)
target_compile_options(iskra INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${ISKRA_ARITHMETIC_OPTIONS}>")
target_link_libraries(iskra PRIVATE iskra_driver iskra_executor iskra_storage iskra_engine iskra_core
                                    iskra_base fmt::fmt protobuf::libprotobuf-lite)
add_dependencies(iskra iskra_protocol)

# CMake links an object file that a library names after the program's own objects, and before every
# library. So this one marks where the program's globals end; see core/globals/marker.h. Link-time
# optimisation would move it.
add_library(iskra_marker OBJECT ${PROJECT_SOURCE_DIR}/core/globals/marker.cpp)
target_include_directories(iskra_marker PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(iskra_marker PRIVATE -fno-lto)
set_target_properties(iskra_marker PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

# The marker intercepts these. The flag is a link item, so that it goes wherever the object does.
set(wrapped __cxa_guard_abort __cxa_guard_acquire __cxa_guard_release pthread_mutex_lock
            pthread_mutex_trylock pthread_once pthread_rwlock_rdlock pthread_rwlock_wrlock)
list(JOIN wrapped ",--wrap=" wrapped)
target_link_libraries(iskra INTERFACE
  iskra_marker
  $<BUILD_INTERFACE:$<TARGET_OBJECTS:iskra_marker>>
  $<INSTALL_INTERFACE:$<TARGET_OBJECTS:Iskra::iskra_marker>>
  -Wl,--wrap=${wrapped})
