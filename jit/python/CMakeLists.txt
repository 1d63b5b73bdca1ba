find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind; print(nanobind.__path__[0], end='')"
                OUTPUT_VARIABLE nanobind_ROOT COMMAND_ERROR_IS_FATAL ANY)
set(nanobind_ROOT ${nanobind_ROOT} CACHE INTERNAL "")
find_package(nanobind CONFIG REQUIRED)

# frit._core uses only the public API.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(frit_python NB_SUPPRESS_WARNINGS NB_DOMAIN frit ${sources})
target_link_libraries(frit_python PRIVATE frit frit_options)
set_target_properties(frit_python PROPERTIES OUTPUT_NAME _core)
