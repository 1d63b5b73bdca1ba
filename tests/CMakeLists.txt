# Tests are quicker to compile and run without optimisation than with it.
add_library(frit_test_options INTERFACE)
target_compile_options(frit_test_options INTERFACE -O0)
target_compile_definitions(frit_test_options INTERFACE FRIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(frit_test_options INTERFACE frit_options GTest::gmock)
frit_add_precompiled(frit_tests_precompiled frit_test_options gmock/gmock.h)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# frit_add_test(<name> <command>...): a test that the user's own flags and cache cannot affect.
function(frit_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "FRIT_VERIFY_LLVM=1;FRIT_FLAGS=--cache_dir=")
endfunction()

add_subdirectory(driver_double)

# The programs with a test that starts threads, which ctest knows by the label `concurrent`.
add_custom_target(frit_concurrent_tests)

# Each directory that holds *_test.cc files becomes one program, named after it:
# tests/runtime/formats gives runtime_formats_test. It links the floor that it mirrors, and the
# helpers in tests/support/<floor> of that floor and those below. The tests of the front doors link
# only libfrit.so, as users do.
set(below frit_test_options)
foreach(floor runtime codegen cluster jit)
  file(GLOB helpers CONFIGURE_DEPENDS support/${floor}/*.cc)
  if(helpers)
    add_library(frit_${floor}_testing STATIC ${helpers})
    target_link_libraries(frit_${floor}_testing PUBLIC ${below} frit_${floor})
    target_precompile_headers(frit_${floor}_testing REUSE_FROM frit_tests_precompiled)
    set(below frit_${floor}_testing)
  endif()

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${floor}/*_test.cc)
  foreach(test ${tests})
    cmake_path(GET test PARENT_PATH directory)
    string(REPLACE / _ program ${directory}_test)
    if(NOT TARGET ${program})
      add_executable(${program})
      target_precompile_headers(${program} REUSE_FROM frit_tests_precompiled)
      if(directory MATCHES "^jit/(api|cli)$")
        target_link_libraries(${program} PRIVATE frit_test_options frit GTest::gmock_main)
      else()
        target_link_libraries(${program} PRIVATE ${below} frit_${floor} GTest::gmock_main)
      endif()
      if(floor STREQUAL codegen)
        target_link_libraries(${program} PRIVATE frit_llvm)
      endif()
      if(directory MATCHES "/(cache|gpu|llvm|placement|cli|random_graphs)$")
        add_dependencies(${program} frit_driver_double)
      endif()
      frit_add_test(${program} ${program} --gtest_brief=1)
    endif()
    target_sources(${program} PRIVATE ${test})
    file(STRINGS ${test} starts_threads REGEX "std::(j?thread|async)" LIMIT_COUNT 1)
    if(starts_threads)
      set_tests_properties(${program} PROPERTIES LABELS concurrent)
      add_dependencies(frit_concurrent_tests ${program})
    endif()
  endforeach()
endforeach()

# It links only the libraries that know no framework.
add_executable(engine_test engine/launcher_test.cc)
target_link_libraries(engine_test PRIVATE frit_test_options frit_engine GTest::gmock_main)
target_precompile_headers(engine_test REUSE_FROM frit_tests_precompiled)
frit_add_test(engine_test engine_test --gtest_brief=1)
set_property(TEST engine_test APPEND PROPERTY
  ENVIRONMENT FRIT_CUDA_DRIVER=$<TARGET_FILE:frit_driver_double>)
add_dependencies(engine_test frit_driver_double)

add_dependencies(jit_cli_test frit_cli)
target_compile_definitions(jit_cli_test PRIVATE
  FRIT_PROGRAM="$<TARGET_FILE:frit_cli>" FRIT_LIBRARY="$<TARGET_FILE:frit>")
target_link_libraries(jit_cli_test PRIVATE nlohmann_json::nlohmann_json)

add_executable(jit_c_api_test jit/api/c_api_test.c)
target_compile_options(jit_c_api_test PRIVATE -std=c11 -Wpedantic)
target_compile_definitions(jit_c_api_test PRIVATE FRIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(jit_c_api_test PRIVATE frit_options frit)
frit_add_test(jit_c_api_test jit_c_api_test)

# It has none of today's headers.
add_executable(jit_first_client_test jit/api/first_client_test.c)
target_link_libraries(jit_first_client_test PRIVATE $<LINK_ONLY:frit>)
frit_add_test(jit_first_client_test jit_first_client_test ${PROJECT_SOURCE_DIR}/examples/models/regression)

# The calls that tests/jit/host/faults.cc makes fail. The first is frit::AllocateHostBuffer.
foreach(symbol _ZN4frit18AllocateHostBufferElNS_8LifetimeE fsync open openat pread read rename
               renameat write)
  target_link_options(jit_host_test PRIVATE LINKER:--wrap=${symbol})
endforeach()
target_sources(jit_host_test PRIVATE jit/host/faults.cc)

frit_add_test(jit_library_test ${CMAKE_COMMAND}
  -DBUILD=${PROJECT_BINARY_DIR} -DSOURCE=${PROJECT_SOURCE_DIR} -DLIBRARY=$<TARGET_FILE:frit>
  -DNM=${CMAKE_NM} -DCC=${CMAKE_C_COMPILER} -DCXX=${CMAKE_CXX_COMPILER}
  -DCXX_FLAGS=${FRIT_SANITIZE_FLAG}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/jit/api/library_test.cmake)

set(models ${PROJECT_SOURCE_DIR}/examples/models)
frit_add_test(example_demo demo ${models}/encoder)
frit_add_test(example_update_variables update_variables ${models}/regression)
frit_add_test(example_ahead_of_time ahead_of_time)
set_tests_properties(example_update_variables example_ahead_of_time PROPERTIES
  PASS_REGULAR_EXPRESSION "weights 1.00 2.00 3.00, bias 4.00")

frit_add_test(floors_test ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
  -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/planted -P ${CMAKE_CURRENT_SOURCE_DIR}/floors_test.cmake)

add_subdirectory(benchmarks)
add_subdirectory(fuzz)
add_subdirectory(gpu_bundle)
