# Joins the runtime of ahead-of-time builds into two headers, which the library holds as strings.
# Their code goes into an inline namespace that is named for its text, so that one program can hold
# models from several versions of Frit.

# frit_join_headers(<variable> <file>...): the files' code, without their includes of each other.
function(frit_join_headers variable)
  set(joined "")
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${file} text)
    string(REGEX REPLACE "#pragma once\n|#include \"[^\"]*\"\n" "" text "${text}")
    string(APPEND joined "${text}")
  endforeach()
  string(REGEX REPLACE "\n\n\n+" "\n\n" joined "${joined}")
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

set(own jit/aot/runtime)
set(script codegen/script)
frit_join_headers(runtime
  runtime/base/float_mode.h runtime/base/ref_ptr.h codegen/plan/step.h codegen/cpu/runner.h
  ${script}/try.h ${script}/command.h ${script}/row_list.h ${script}/registers.h
  ${script}/interpreter.h jit/cache/format/reflection.h
  ${own}/status.h ${own}/program.h ${own}/memory.h ${own}/threads.h ${own}/host.h ${own}/instance.h
  ${own}/compiled.h)
frit_join_headers(harness ${own}/samples.h ${own}/harness.h)
string(SHA256 edition "${runtime}${harness}")
string(SUBSTRING ${edition} 0 8 edition)
foreach(text runtime harness)
  string(REPLACE "\nnamespace frit" "\nnamespace frit::inline aot_${edition}" ${text} "${${text}}")
endforeach()

file(CONFIGURE OUTPUT aot_runtime_text.cc @ONLY CONTENT [[
#include "jit/aot/runtime_text.h"
namespace frit::aot {
const char* const kRuntimeEdition = "aot_@edition@";
const char* const kRuntimeText = R"text(@runtime@)text";
const char* const kHarnessText = R"text(@harness@)text";
}
]])
target_sources(frit_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aot_runtime_text.cc)
