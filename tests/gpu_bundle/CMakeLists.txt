# One program with every test that uses a GPU, and the GPU benchmarks, so that the bundle holds LLVM
# only once.
file(GLOB tests CONFIGURE_DEPENDS ../*/gpu/*_test.cc ../codegen/llvm/*_test.cc
  ../jit/placement/*_test.cc ../jit/random_graphs/*_test.cc)
add_executable(frit_gpu_suite EXCLUDE_FROM_ALL main.cc benchmark.cc workloads.cc ${tests})
target_link_libraries(frit_gpu_suite PRIVATE ${below} frit_jit frit_llvm)
# Unlike a RUNPATH, an RPATH also finds the libraries' own dependencies.
target_link_options(frit_gpu_suite PRIVATE LINKER:--gc-sections,--as-needed,--disable-new-dtags)
set_target_properties(frit_gpu_suite PROPERTIES BUILD_RPATH "$ORIGIN/lib")
add_dependencies(frit_gpu_suite frit_driver_double frit_jax)
