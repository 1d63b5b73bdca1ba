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

# This one does not link Frit: the model is compiled here, for a batch of four.
frit_add_model(regression MODEL models/regression SIGNATURE train SHAPES x=4,3 y=4)
add_executable(ahead_of_time ahead_of_time.cc)
target_link_libraries(ahead_of_time PRIVATE regression)
set_target_properties(ahead_of_time PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
