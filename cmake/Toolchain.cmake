# The compiler, linker and cache that `make` and `pip install` share. FRIT_CONDA_ROOT is what
# cmake/conda/root.sh printed.

if(FRIT_CONDA_ROOT)
  set(conda ${FRIT_CONDA_ROOT}/toolchain)
  set(CMAKE_C_COMPILER ${conda}/bin/clang CACHE STRING "")
  set(CMAKE_CXX_COMPILER ${conda}/bin/clang++ CACHE STRING "")
  set(FRIT_CCACHE ${conda}/bin/ccache)
  # Installing the same compiler again changes its file's time.
  set(ccache_command CCACHE_COMPILERCHECK=content ${FRIT_CCACHE})
  # Nothing comes from the system, whose libraries were made for another glibc.
  set(CMAKE_PREFIX_PATH "${conda};${FRIT_CONDA_ROOT}/protobuf" CACHE STRING "" FORCE)
  set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF CACHE BOOL "")
  set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF CACHE BOOL "")
  # What Python loads must make do with the system's libstdc++, which may be older than this one.
  # So it has its own, which it shows to nobody.
  set(self_contained "-static-libstdc++ -Wl,--exclude-libs,ALL")
  set(linker_flags -fuse-ld=lld)
  if(FRIT_FOR_PYTHON)
    # The compiler's configuration would put this directory first in each file's search path.
    string(APPEND linker_flags " ${self_contained} --no-default-config"
           " --sysroot=${conda}/x86_64-conda-linux-gnu/sysroot")
  endif()
  set(CMAKE_EXE_LINKER_FLAGS ${linker_flags} CACHE STRING "")
  foreach(kind MODULE SHARED)
    set(CMAKE_${kind}_LINKER_FLAGS "${linker_flags} ${self_contained}" CACHE STRING "")
  endforeach()
  set(FRIT_LIBRARY_RPATH "${conda}/lib;${FRIT_CONDA_ROOT}/protobuf/lib" CACHE STRING "")
else()
  # Those that are missing are left to CMake's defaults.
  find_program(FRIT_CLANG clang++-22)
  if(FRIT_CLANG)
    set(CMAKE_C_COMPILER clang-22 CACHE STRING "")
    set(CMAKE_CXX_COMPILER clang++-22 CACHE STRING "")
  endif()
  find_program(FRIT_LLD ld.lld-22)
  if(FRIT_LLD AND CMAKE_CXX_COMPILER MATCHES "clang")
    foreach(kind EXE MODULE SHARED)
      set(CMAKE_${kind}_LINKER_FLAGS "-fuse-ld=lld-22 $ENV{LDFLAGS}" CACHE STRING "")
    endforeach()
  endif()
  find_program(FRIT_CCACHE ccache)
  set(ccache_command ccache)
endif()

# ccache hashes paths relative to the build directory, so any checkout hits as long as that
# directory lies directly inside it. Debian's release is too old to do so for a precompiled header.
# It ignores the locale, which Python sets where there is none.
# It takes a file's headers from the compiler, so a miss does not run the preprocessor twice.
if(FRIT_CCACHE)
  cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${checkout}" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=locale,pch_defines,time_macros ${ccache_command} CACHE STRING "")
endif()
