add_executable(frit_benchmarks cache_benchmark.cc launch_benchmark.cc)
# The linker keeps the first copy of a template that it meets, and the test helpers' are not optimised.
target_link_libraries(frit_benchmarks PRIVATE
  frit_jit frit_engine frit_codegen frit_compiler frit_runtime frit_runtime_core
  $<LINK_ONLY:frit_jit_testing> GTest::gtest benchmark::benchmark_main)

# Each kernel is timed against oneDNN 2, which nothing else needs. `make bench` installs it.
find_library(FRIT_ONEDNN_LIBRARY libdnnl.so.2)
find_path(FRIT_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
if(FRIT_ONEDNN_LIBRARY AND FRIT_ONEDNN_INCLUDE_DIR)
  file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cc)
  target_sources(frit_benchmarks PRIVATE ${kernels})
  target_include_directories(frit_benchmarks SYSTEM PRIVATE ${FRIT_ONEDNN_INCLUDE_DIR})
  target_link_libraries(frit_benchmarks PRIVATE ${FRIT_ONEDNN_LIBRARY})
  set_source_files_properties(kernels/ceilings.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
else()
  message(STATUS "Without oneDNN 2 (Debian: libdnnl-dev), frit_benchmarks times no kernels")
endif()

add_executable(frit_soak scale/soak.cc)
target_link_libraries(frit_soak PRIVATE frit frit_options Threads::Threads)

add_executable(frit_gpu_inner_loops gpu/inner_loops.cc)
target_link_libraries(frit_gpu_inner_loops PRIVATE frit_codegen_testing)
