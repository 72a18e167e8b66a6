# A CMake toolchain file that builds for arm64 with Debian's cross compiler. It suits a user's job
# as well as Iskra itself. ISKRA_SYSROOT is the folder of arm64 libraries that scripts/arm64-sysroot
# prints.

if(NOT ISKRA_SYSROOT)
  message(FATAL_ERROR "Set ISKRA_SYSROOT to the folder that scripts/arm64-sysroot prints.")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ISKRA_SYSROOT)

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_SYSROOT ${ISKRA_SYSROOT})
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${ISKRA_SYSROOT})

# Programs such as protoc run on this machine. Libraries and headers must be arm64's. A package is
# looked for in the sysroot first, and may also be a cross-built one in CMAKE_PREFIX_PATH.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${ISKRA_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR}
    ${ISKRA_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${ISKRA_SYSROOT}/usr/share/pkgconfig)
