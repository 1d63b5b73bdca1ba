llvm_map_components_to_libnames(llvm_libraries
  orcjit passes x86codegen aarch64codegen nvptxcodegen)
add_library(frit_llvm INTERFACE)
target_include_directories(frit_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(frit_llvm INTERFACE ${llvm_libraries})

frit_add_floor(frit_codegen)
target_link_libraries(frit_codegen PUBLIC frit_runtime PRIVATE frit_llvm Eigen3::Eigen)
