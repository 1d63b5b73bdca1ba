# Puts probe.py into the program, so that it can examine a Python that lacks Frit's package.

file(READ ${CMAKE_CURRENT_LIST_DIR}/probe.py probe)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/probe.py)
file(CONFIGURE OUTPUT probe.cc @ONLY CONTENT [[
namespace frit::cli {
extern const char* const kProbeScript = R"probe(@probe@)probe";
}
]])
target_sources(frit_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/probe.cc)
