# Checks the library as a user gets it: installed, found by CMake, and exporting only the C API.
# Takes BUILD, SOURCE, LIBRARY, NM, CXX and CXX_FLAGS.

macro(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
endmacro()

run(${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY})
string(REGEX MATCHALL "[^\n]+" exported "${output}")
list(TRANSFORM exported REPLACE "@.*" "")
list(FILTER exported EXCLUDE REGEX "^FRIT_")
file(READ ${SOURCE}/jit/api/include/frit/frit.h header)
string(REGEX MATCHALL "frit_[a-z_]+\\(" declared "${header}")
list(TRANSFORM declared REPLACE "\\(" "")
list(SORT exported)
list(SORT declared)
if(NOT exported STREQUAL declared)
  message(FATAL_ERROR "The library exports\n${exported}\nbut the header declares\n${declared}")
endif()

set(scratch ${BUILD}/tests/installed)
file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
run(${scratch}/prefix/bin/frit --version)
run(${CMAKE_COMMAND} -S ${SOURCE}/examples -B ${scratch}/examples -DCMAKE_PREFIX_PATH=${scratch}/prefix
    -DCMAKE_CXX_COMPILER=${CXX} "-DCMAKE_CXX_FLAGS=${CXX_FLAGS}")
run(${CMAKE_COMMAND} --build ${scratch}/examples --target run_model)
run(${scratch}/examples/run_model ${SOURCE}/examples/models/encoder)
file(REMOVE_RECURSE ${scratch})
