# Both of JAX's entrances. It links no part of JAX, and only the public API of libfrit.so.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(package ${PROJECT_BINARY_DIR}/lib/jax_plugins/frit)
add_library(frit_jax MODULE ${sources})
frit_compile_together(frit_jax ${sources})
target_link_libraries(frit_jax PRIVATE frit frit_options absl::base Threads::Threads)
target_link_options(frit_jax PRIVATE
  LINKER:--version-script=${exports},--gc-sections,--as-needed,-z,nodelete ${FRIT_NO_UNDEFINED})
set_target_properties(frit_jax PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})

# With lib/ on PYTHONPATH, JAX finds the plugin of a build as it does that of a wheel.
file(GLOB scripts CONFIGURE_DEPENDS frit_plugin/*.py)
set(FRIT_JAX_SCRIPTS ${scripts} CACHE INTERNAL "")
file(MAKE_DIRECTORY ${package})
foreach(script ${scripts})
  cmake_path(GET script FILENAME name)
  file(CREATE_LINK ${script} ${package}/${name} SYMBOLIC)
endforeach()
