# What all of Frit's own code is compiled with.
add_library(frit_options INTERFACE)
target_include_directories(frit_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(frit_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${FRIT_WERROR}>:-Werror>
  # The evaluator must round as the IR says, whatever the compiler would like to contract.
  -ffp-contract=off
  -ffunction-sections -fdata-sections)

# frit_add_floor(<target> [EXCLUDE <regex>]): a static library of the sources under this directory.
function(frit_add_floor target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCLUDE "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc *.h)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC frit_options)
endfunction()

# frit_add_protocol(<target> <name>): adds the code that protoc makes from <name>.proto.
function(frit_add_protocol target name)
  set(schema ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto)
  set(code ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb)
  add_custom_command(
    OUTPUT ${code}.cc ${code}.h
    COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR} -I${PROJECT_SOURCE_DIR}
            -I${Protobuf_INCLUDE_DIR} ${schema}
    DEPENDS ${schema} protobuf::protoc)
  target_sources(${target} PRIVATE ${code}.cc ${code}.h)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
endfunction()
