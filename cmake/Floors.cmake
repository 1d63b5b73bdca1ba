# What all of Frit's own code is compiled with.
add_library(frit_options INTERFACE)
target_include_directories(frit_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(frit_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${FRIT_WERROR}>:-Werror>
  # The evaluator must round as the IR says, whatever the compiler would like to contract.
  -ffp-contract=off
  -ffunction-sections -fdata-sections
  # Programs too, so that they can use the libraries' precompiled headers, as can ccache.
  -fPIC "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# frit_add_precompiled(<name> <options> <header>...): the libraries' headers that most files include,
# parsed once for all targets that have these options. None of Frit's own is among them, so that
# editing one rebuilds only its users.
function(frit_add_precompiled name options)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PRIVATE ${options} absl::base Threads::Threads)
  foreach(header algorithm array atomic bit chrono cmath cstring deque functional map memory
      mutex numeric optional ranges set span string utility variant vector
      absl/container/flat_hash_map.h absl/container/flat_hash_set.h absl/container/inlined_vector.h
      absl/functional/function_ref.h absl/status/statusor.h absl/strings/str_cat.h
      absl/strings/str_format.h absl/strings/str_join.h absl/strings/str_split.h
      filesystem ${ARGN})
    target_precompile_headers(${name} PRIVATE <${header}>)
  endforeach()
endfunction()
frit_add_precompiled(frit_precompiled frit_options)

# frit_compile_together(<target> <source>... [JOIN <folder>+<folder>...]): with FRIT_UNITY, the
# sources of a folder share a translation unit, as most of a file's time goes on headers and templates
# that they all use. So the names in their anonymous namespaces must differ. Small folders are joined,
# and large ones cut into batches, which keeps a one-file change quick.
function(frit_compile_together target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" JOIN)
  target_precompile_headers(${target} REUSE_FROM frit_precompiled)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FRIT_UNITY} UNITY_BUILD_MODE GROUP)
  list(FILTER arg_UNPARSED_ARGUMENTS INCLUDE REGEX "\\.cc$")
  foreach(source ${arg_UNPARSED_ARGUMENTS})
    cmake_path(GET source PARENT_PATH folder)
    foreach(joined ${arg_JOIN})
      string(REPLACE + ";" folders ${joined})
      if(folder IN_LIST folders)
        list(GET folders 0 folder)
      endif()
    endforeach()
    string(MAKE_C_IDENTIFIER "in_${folder}" folder)
    list(LENGTH ${folder} position)
    list(APPEND ${folder} ${source})
    math(EXPR batch "${position} / ${FRIT_UNITY_BATCH}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()

# frit_add_floor(<target> [ONLY <regex>] [EXCLUDE <regex>] [JOIN ...]): a static library of the
# sources under this directory. Each floor but cluster has one for its part that knows no framework.
function(frit_add_floor target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ONLY;EXCLUDE" JOIN)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc *.h)
  if(arg_ONLY)
    list(FILTER sources INCLUDE REGEX ${arg_ONLY})
  endif()
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC frit_options)
  frit_compile_together(${target} ${sources} JOIN ${arg_JOIN})
endfunction()

# frit_add_protocol(<target> <name>): adds the code that protoc makes from <name>.proto.
function(frit_add_protocol target name)
  set(schema ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto)
  set(code ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb)
  cmake_path(GET code PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${code}.cc ${code}.h
    COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR} -I${PROJECT_SOURCE_DIR}
            -I${Protobuf_INCLUDE_DIR} ${schema}
    DEPENDS ${schema} protobuf::protoc)
  target_sources(${target} PRIVATE ${code}.cc ${code}.h)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endfunction()
