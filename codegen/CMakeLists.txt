llvm_map_components_to_libnames(llvm_libraries
  orcjit passes x86codegen aarch64codegen nvptxcodegen)
add_library(frit_llvm INTERFACE)
target_include_directories(frit_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(frit_llvm INTERFACE ${llvm_libraries})

frit_add_floor(frit_compiler EXCLUDE "^from_"
  JOIN ir+analysis+composites kernel+fusion plan+executable+backends backends/llvm+backends/emit
       passes/rules+backends/cpu/passes)
# The macros of <elf.h> have the names of LLVM's constants.
set_source_files_properties(backends/cpu/code_name.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(frit_compiler PUBLIC frit_runtime_core PRIVATE frit_llvm Eigen3::Eigen frit::re2)

frit_add_floor(frit_stablehlo ONLY "^from_stablehlo/"
  JOIN from_stablehlo+from_stablehlo/bytecode+from_stablehlo/lowering)
target_link_libraries(frit_stablehlo PUBLIC frit_compiler)

frit_add_floor(frit_codegen ONLY "^from_tensorflow/"
  JOIN from_tensorflow/lowering+from_tensorflow/control_flow)
target_link_libraries(frit_codegen PUBLIC frit_compiler frit_runtime frit_stablehlo)
