# What `cmake --install` and the wheel hold. Each file finds the others by a relative path, so that
# an installation can be moved.

include(CMakePackageConfigHelpers)

# frit_install_beside_library(<target> <directory> [EXPORT <set>]): for a target that loads
# libfrit.so.
function(frit_install_beside_library target directory)
  cmake_path(ABSOLUTE_PATH directory BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  file(RELATIVE_PATH path ${from} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN/${path}")
  install(TARGETS ${target} ${ARGN} DESTINATION ${directory})
endfunction()

set_target_properties(frit PROPERTIES INSTALL_RPATH "${FRIT_LIBRARY_RPATH}")
frit_install_beside_library(frit_cli ${CMAKE_INSTALL_BINDIR} EXPORT frit)

if(SKBUILD)
  install(TARGETS frit EXPORT frit LIBRARY NAMELINK_SKIP FILE_SET HEADERS)
  frit_install_beside_library(frit_python frit)
  if(TARGET frit_tensorflow)
    frit_install_beside_library(frit_tensorflow tensorflow-plugins)
    install(TARGETS frit_tensorflow_gpu DESTINATION tensorflow-plugins)
  endif()
  frit_install_beside_library(frit_jax jax_plugins/frit)
  install(FILES ${FRIT_JAX_SCRIPTS} DESTINATION jax_plugins/frit)
  install(PROGRAMS jit/python/launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME frit)
  set(startup jit/python/startup)
  install(FILES ${startup}/frit.pth ${startup}/_frit_autoload.py DESTINATION .)
  install(FILES ${startup}/sitecustomize/__init__.py DESTINATION ${SKBUILD_DATA_DIR}/sitecustomize)
else()
  install(TARGETS frit EXPORT frit FILE_SET HEADERS)
  if(TARGET frit_tensorflow)
    frit_install_beside_library(frit_tensorflow ${CMAKE_INSTALL_LIBDIR}/tensorflow-plugins)
    install(TARGETS frit_tensorflow_gpu DESTINATION ${CMAKE_INSTALL_LIBDIR}/tensorflow-plugins)
  endif()
  frit_install_beside_library(frit_jax ${CMAKE_INSTALL_LIBDIR}/jax_plugins/frit)
  install(FILES ${FRIT_JAX_SCRIPTS} DESTINATION ${CMAKE_INSTALL_LIBDIR}/jax_plugins/frit)

  set(pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH pkgconfig_to_headers ${pkgconfig} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/frit.pc.in frit.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/frit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(FILES LICENSE TYPE DOC)
endif()

# The API only grows, so every later version will do.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/frit)
write_basic_package_version_file(frit-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/frit-config-version.cmake cmake/frit-config.cmake
  cmake/FritAddModel.cmake DESTINATION ${package})
install(EXPORT frit NAMESPACE frit:: FILE frit-targets.cmake DESTINATION ${package})
