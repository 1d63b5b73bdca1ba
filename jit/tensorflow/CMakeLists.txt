# The plugin links neither TensorFlow nor libfrit.so: it finds both when it is switched on.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
add_library(frit_tensorflow MODULE ${sources})
add_dependencies(frit_tensorflow frit)
target_include_directories(frit_tensorflow PRIVATE ../api/include)
target_compile_definitions(frit_tensorflow PRIVATE FRIT_SONAME="$<TARGET_SONAME_FILE_NAME:frit>")
target_link_libraries(frit_tensorflow PRIVATE frit_options Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(frit_tensorflow PRIVATE
  LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete
  ${FRIT_NO_UNDEFINED})
set_target_properties(frit_tensorflow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorflow-plugins
  BUILD_RPATH "$ORIGIN/.."
  LINK_DEPENDS ${exports})

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/gpu_entry/exports.map)
add_library(frit_tensorflow_gpu MODULE gpu_entry/entry.cc)
add_dependencies(frit_tensorflow frit_tensorflow_gpu)
target_include_directories(frit_tensorflow_gpu PRIVATE ../api/include)
target_compile_definitions(frit_tensorflow_gpu PRIVATE FRIT_FIRST_LIBRARY="libfrit_tensorflow.so")
target_link_libraries(frit_tensorflow_gpu PRIVATE frit_options ${CMAKE_DL_LIBS})
target_link_options(frit_tensorflow_gpu PRIVATE
  LINKER:--version-script=${exports},--as-needed,-z,nodelete ${FRIT_NO_UNDEFINED})
set_target_properties(frit_tensorflow_gpu PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/tensorflow-plugins
  LINK_DEPENDS ${exports})
