# Finds every dependency, and reports all the missing ones at once.

set(frit_missing "")

# frit_find(<Debian package> <name> <find_package arguments>...)
macro(frit_find debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND frit_missing "\n  ${name} (Debian: ${debian_package})")
  endif()
endmacro()

find_package(Threads REQUIRED)
frit_find(llvm-22-dev LLVM 22.1 CONFIG HINTS /usr/lib/llvm-22)
frit_find(libabsl-dev absl CONFIG)
frit_find("libprotobuf-dev protobuf-compiler" Protobuf)
frit_find(libtbb-dev TBB CONFIG)
frit_find(libeigen3-dev Eigen3 3.4 CONFIG)
frit_find(zlib1g-dev ZLIB)
frit_find(nlohmann-json3-dev nlohmann_json CONFIG)
if(FRIT_BUILD_TESTS)
  frit_find("libgtest-dev libgmock-dev" GTest CONFIG)
  frit_find(libbenchmark-dev benchmark CONFIG)
endif()

if(frit_missing)
  message(FATAL_ERROR "Frit needs these libraries, which were not found:${frit_missing}\n"
                      "On Debian 12, `make build` installs them.")
endif()
