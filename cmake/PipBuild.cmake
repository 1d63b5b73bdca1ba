# What `pip install` does before CMake looks for a compiler.

option(FRIT_INSTALL_PACKAGES "Install the packages that the build lacks, or name them" ON)
if(FRIT_INSTALL_PACKAGES)
  execute_process(COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/conda/root.sh COMMAND_ERROR_IS_FATAL ANY
                  OUTPUT_VARIABLE FRIT_CONDA_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(groups build)
  if(NOT EXISTS ${Python_INCLUDE_DIR}/Python.h)
    list(APPEND groups python)
  endif()
  # pip hides what a build prints, so sudo would ask for a password without saying why.
  execute_process(COMMAND bash ${CMAKE_CURRENT_LIST_DIR}/install_packages.sh --no-sudo ${groups}
                  RESULT_VARIABLE failed ERROR_VARIABLE complaint)
  if(failed)
    message(FATAL_ERROR "${complaint}\nThen run pip again. To supply the compiler and libraries "
                        "yourself, set CMAKE_ARGS=-DFRIT_INSTALL_PACKAGES=OFF.")
  endif()
endif()

set(FRIT_FOR_PYTHON ON)
include(${CMAKE_CURRENT_LIST_DIR}/Toolchain.cmake)

# The package holds an ordinary installation: frit/bin, frit/include and frit/lib.
set(CMAKE_INSTALL_BINDIR frit/bin CACHE STRING "")
set(CMAKE_INSTALL_INCLUDEDIR frit/include CACHE STRING "")
set(CMAKE_INSTALL_LIBDIR frit/lib CACHE STRING "")
