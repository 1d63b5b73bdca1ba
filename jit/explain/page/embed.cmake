# Joins the files of the HTML view into one string in the library.

foreach(file page.html page.css layout.js drawing.js panels.js)
  string(REPLACE . _ variable ${file})
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/${file})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT explanation_page.cc @ONLY CONTENT [[
namespace frit {
extern const char* const kExplanationPage = R"page(@page@)page";
}
]])
target_sources(frit_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/explanation_page.cc)
