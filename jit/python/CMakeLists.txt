# This directory also builds on its own, against an installed Frit. That gives the wheel a module
# for each Python that is too old for nanobind's use of the stable ABI.
if(NOT TARGET frit::frit)
  cmake_minimum_required(VERSION 3.26)
  project(frit_python LANGUAGES CXX)
  find_package(frit REQUIRED)
  add_library(frit_options INTERFACE)
  target_include_directories(frit_options INTERFACE ../..)
  set(CMAKE_INSTALL_RPATH $ORIGIN/lib)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind; print(nanobind.__path__[0], end='')"
                OUTPUT_VARIABLE nanobind_ROOT COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# frit._core uses only the public API.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(frit_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN frit ${sources})
target_link_libraries(frit_python PRIVATE frit::frit frit_options)
set_target_properties(frit_python PROPERTIES OUTPUT_NAME _core)
if(PROJECT_NAME STREQUAL frit_python)
  install(TARGETS frit_python DESTINATION frit)
endif()
