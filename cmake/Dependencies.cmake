# Finds every dependency, and reports all the missing ones at once.

set(frit_missing "")

# frit_find(<Debian package> <name> <find_package arguments>...)
macro(frit_find debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND frit_missing "\n  ${name} (Debian: ${debian_package})")
  endif()
endmacro()

# frit_find_library(<Debian package> <library> <header> [<file to prefer>]): for a library with no
# usable CMake package. Defines the target frit::<library>.
macro(frit_find_library debian_package name header)
  find_library(FRIT_${name}_LIBRARY NAMES ${ARGN} ${name})
  find_path(FRIT_${name}_INCLUDE_DIR ${header})
  if(FRIT_${name}_LIBRARY AND FRIT_${name}_INCLUDE_DIR)
    add_library(frit::${name} UNKNOWN IMPORTED)
    set_target_properties(frit::${name} PROPERTIES IMPORTED_LOCATION ${FRIT_${name}_LIBRARY}
                          INTERFACE_INCLUDE_DIRECTORIES ${FRIT_${name}_INCLUDE_DIR})
  else()
    string(APPEND frit_missing "\n  ${name} (Debian: ${debian_package})")
  endif()
endmacro()

find_package(Threads REQUIRED)
frit_find(llvm-22-dev LLVM 22.1 CONFIG HINTS /usr/lib/llvm-22)
frit_find(libabsl-dev absl CONFIG)
frit_find("libprotobuf-dev protobuf-compiler" Protobuf)
frit_find(libboost1.81-dev Boost 1.81 CONFIG)  # Only the headers of PFR.
frit_find(libtbb-dev TBB CONFIG)
if(TBB_FOUND AND TBB_VERSION VERSION_LESS 2021.6)
  target_compile_definitions(TBB::tbb INTERFACE TBB_PREVIEW_TASK_GROUP_EXTENSIONS=1)  # task_handle.
endif()
frit_find(libeigen3-dev Eigen3 3.4 CONFIG)
frit_find(zlib1g-dev ZLIB)
frit_find(libjpeg-dev JPEG)
frit_find(libpng-dev PNG)
frit_find(libsnappy-dev Snappy CONFIG)
frit_find_library(libzip-dev zip zip.h)
frit_find_library(libunistring-dev unistring unicase.h)
frit_find_library(libicu-dev icuuc unicode/utf8.h)  # Only its macros, so that ICU's data stays out.
frit_find_library(libisal-dev isal isa-l/crc.h)
frit_find_library(libre2-dev re2 re2/re2.h)
frit_find_library(libxxhash-dev xxhash xxhash.h)
frit_find_library(libsodium-dev sodium sodium.h)
# The archive if there is one, as it is small, and the shared library's name varies between releases.
frit_find_library(libhiredis-dev hiredis hiredis/hiredis.h libhiredis.a)
frit_find_library(libcurl4-openssl-dev curl curl/curl.h)
frit_find_library(libmicrohttpd-dev microhttpd microhttpd.h)
frit_find(nlohmann-json3-dev nlohmann_json CONFIG)
if(FRIT_BUILD_TESTS)
  frit_find("libgtest-dev libgmock-dev" GTest CONFIG)
  frit_find(libbenchmark-dev benchmark CONFIG)
endif()

if(frit_missing)
  message(FATAL_ERROR "Frit needs these libraries, which were not found:${frit_missing}\n"
                      "`make` installs them, from Debian 12 or from conda-forge.")
endif()
