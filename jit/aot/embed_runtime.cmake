# The library holds the runtime of ahead-of-time builds as text, to write it beside each model.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ${PROJECT_SOURCE_DIR}/runtime/program/*.h ${CMAKE_CURRENT_LIST_DIR}/runtime/*.h)
set(entries "")
foreach(header ${headers})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${header})
  file(READ ${PROJECT_SOURCE_DIR}/${header} text)
  string(APPEND entries "{\"${header}\", R\"text(${text})text\"},\n")
endforeach()

file(CONFIGURE OUTPUT aot_runtime_headers.cc @ONLY CONTENT [[
#include "jit/aot/runtime_text.h"
const std::map<std::string, const char*>& frit::aot::RuntimeHeaders() {
  static const std::map<std::string, const char*> kHeaders = {@entries@};
  return kHeaders;
}
]])
target_sources(frit_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/aot_runtime_headers.cc)
