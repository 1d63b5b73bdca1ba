# Checks the library as a user gets it: installed, moved, found by CMake and by pkg-config, and
# exporting only the C API.
# Takes BUILD, SOURCE, LIBRARY, NM, CC, CXX and CXX_FLAGS.

macro(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
endmacro()

run(${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY})
string(REGEX MATCHALL "[^\n]+" exported "${output}")
list(TRANSFORM exported REPLACE "@.*" "")
list(FILTER exported EXCLUDE REGEX "^FRIT_")
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/exported_symbols.txt listed REGEX "^[^#]")
file(GLOB headers ${SOURCE}/jit/api/include/frit/*.h)
run(${CMAKE_COMMAND} -E cat ${headers})
string(REGEX MATCHALL "FRIT_API [^(;]*frit_[a-z0-9_]+\\(" declared "${output}")
list(TRANSFORM declared REPLACE ".*(frit_[a-z0-9_]+)\\(" "\\1")

function(require_subset some all complaint)
  list(REMOVE_ITEM ${some} ${${all}})
  if(${some})
    message(FATAL_ERROR "${complaint}: ${${some}}")
  endif()
endfunction()

require_subset(exported declared "Exported, but in no header")
require_subset(declared exported "Declared, but not exported")
require_subset(listed exported "Released, and no longer exported")
require_subset(exported listed "Missing from tests/jit/api/exported_symbols.txt")

set(scratch ${BUILD}/tests/installed)
set(prefix "${scratch}/moved")
file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
file(RENAME ${scratch}/prefix ${prefix})
run(${prefix}/bin/frit --version)
string(REGEX MATCH "[0-9.]+" version "${output}")

run(${CMAKE_COMMAND} -S ${SOURCE}/examples -B ${scratch}/examples -DCMAKE_PREFIX_PATH=${prefix}
    -DCMAKE_CXX_COMPILER=${CXX} "-DCMAKE_CXX_FLAGS=${CXX_FLAGS}")
run(${CMAKE_COMMAND} --build ${scratch}/examples --target run_model regression_test)
run(${scratch}/examples/regression_test)
run(${scratch}/examples/run_model ${SOURCE}/examples/models/encoder)

file(GLOB_RECURSE description ${prefix}/frit.pc)
cmake_path(GET description PARENT_PATH directory)
set(ENV{PKG_CONFIG_PATH} ${directory})
run(pkg-config --cflags --libs "frit = ${version}")
separate_arguments(flags UNIX_COMMAND "${output} ${CXX_FLAGS}")
run(${CC} -std=c11 "-DFRIT_SOURCE_DIR=\"${SOURCE}\"" ${CMAKE_CURRENT_LIST_DIR}/c_api_test.c ${flags}
    -Wl,-rpath,${directory}/.. -o ${scratch}/c_api_test)
run(${scratch}/c_api_test)
file(REMOVE_RECURSE ${scratch})
