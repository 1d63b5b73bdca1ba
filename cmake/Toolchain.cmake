# The compiler, linker and cache that `make` and `pip install` share, so that each finds the other's
# objects in ccache. Those that are missing are left to CMake's defaults.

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

# ccache hashes paths relative to the build directory, so any checkout hits as long as that
# directory lies directly inside it. It ignores the locale, which Python sets where there is none.
# It takes a file's headers from the compiler, so a miss does not run the preprocessor twice.
find_program(FRIT_CCACHE ccache)
if(FRIT_CCACHE)
  cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH checkout)
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${checkout}" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
      CCACHE_SLOPPINESS=locale,pch_defines,time_macros ccache CACHE STRING "")
endif()
