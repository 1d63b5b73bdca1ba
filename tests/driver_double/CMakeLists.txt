# A stand-in for libcuda that interprets PTX. Tests load it at run time; nothing links it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(frit_driver_double MODULE ${sources})
target_link_libraries(frit_driver_double PRIVATE frit_options Threads::Threads)
target_compile_options(frit_driver_double PRIVATE -O2)
set_target_properties(frit_driver_double PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
