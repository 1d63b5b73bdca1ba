# This directory also builds on its own, against an installed Frit.
if(NOT TARGET frit::frit)
  cmake_minimum_required(VERSION 3.25)
  project(frit_examples LANGUAGES CXX)
  find_package(frit 0.1 REQUIRED)
endif()

foreach(example demo run_model update_variables)
  add_executable(${example} ${example}.cc)
  target_link_libraries(${example} PRIVATE frit::frit)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
