# frit_add_model(<target> MODEL <path>
#                [INPUTS <file.npz> | SHAPES <name>=<sizes>...]
#                [SIGNATURE <key>] [FETCHES <tensor>...] [TARGETS <node>...]
#                [CLASS <name>] [ARCH <processor>] [OPTIONS <argument of frit compile>...]
#                [DEPENDS <file or target>...] [TEST])
#
# Compiles the model during the build. What links <target> can include "<target>.hpp".
# <target>_test and <target>_benchmark are built on request. TEST builds the first always, and adds
# it to CTest.
function(frit_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg TEST "MODEL;INPUTS;SIGNATURE;CLASS;ARCH"
                        "SHAPES;FETCHES;TARGETS;OPTIONS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "frit_add_model(${target}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "frit_add_model(${target}): MODEL is required")
  endif()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  if(IS_DIRECTORY "${model}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${model}/*")
  else()
    set(sources "${model}")
  endif()
  if(DEFINED arg_INPUTS)
    get_filename_component(arg_INPUTS "${arg_INPUTS}" ABSOLUTE)
    list(APPEND sources "${arg_INPUTS}")
  endif()
  # Another machine's processor is unknown, so its architecture's baseline has to do.
  if(CMAKE_CROSSCOMPILING AND NOT DEFINED arg_ARCH)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
      set(arg_ARCH aarch64)
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
      set(arg_ARCH x86-64)
    else()
      message(FATAL_ERROR "frit_add_model(${target}): give ARCH, since CMAKE_SYSTEM_PROCESSOR "
                          "'${CMAKE_SYSTEM_PROCESSOR}' is neither x86_64 nor aarch64")
    endif()
  endif()

  set(options "")
  set(keywords INPUTS SHAPES SIGNATURE FETCHES TARGETS CLASS ARCH)
  set(flags inputs shape signature fetch target class arch)
  foreach(keyword flag IN ZIP_LISTS keywords flags)
    foreach(value IN LISTS arg_${keyword})
      list(APPEND options "--${flag}=${value}")
    endforeach()
  endforeach()

  set(directory "${CMAKE_CURRENT_BINARY_DIR}/${target}.aot")
  set(stem "${directory}/${target}")
  set(library "${directory}/lib${target}.a")
  # The builder's own FRIT_FLAGS must not change what is built.
  add_custom_command(
    OUTPUT "${library}" "${stem}.hpp" "${stem}_runtime.hpp" "${stem}_harness.hpp"
           "${stem}_test.cc" "${stem}_benchmark.cc"
    COMMAND ${CMAKE_COMMAND} -E env FRIT_FLAGS=--cache_dir= $<TARGET_FILE:frit::cli>
            compile "${model}" "--aot=${directory}" --name=${target} ${options} ${arg_OPTIONS}
    DEPENDS frit::cli frit::frit ${sources} ${arg_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${target}"
    VERBATIM)
  add_custom_target(${target}_files DEPENDS "${library}")

  find_package(Threads REQUIRED)
  add_library(${target} INTERFACE)
  add_dependencies(${target} ${target}_files)
  target_include_directories(${target} INTERFACE "${directory}")
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_link_libraries(${target} INTERFACE "${library}" Threads::Threads)

  foreach(program test benchmark)
    add_executable(${target}_${program} EXCLUDE_FROM_ALL "${stem}_${program}.cc")
    target_link_libraries(${target}_${program} PRIVATE ${target})
  endforeach()
  if(arg_TEST)
    set_target_properties(${target}_test PROPERTIES EXCLUDE_FROM_ALL OFF)
    add_test(NAME ${target}_test COMMAND ${target}_test)
  endif()
endfunction()
