# Each floor includes only from itself and those below it, and libraries stay where they belong.
# Takes SOURCE.
cmake_minimum_required(VERSION 3.25)

set(faults "")

# forbid(<directory> <regex of includes> [EXCEPT <regex of files>])
function(forbid directory includes)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" EXCEPT "")
  set(root ${SOURCE}/${directory})
  file(GLOB_RECURSE files RELATIVE ${SOURCE} ${root}/*.cc ${root}/*.h ${root}/*.hpp)
  if(NOT files)
    message(FATAL_ERROR "${directory} has no sources")
  endif()
  if(arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  foreach(file ${files})
    file(STRINGS ${SOURCE}/${file} lines REGEX "^ *# *include *[\"<](\\.\\./|${includes})")
    foreach(line ${lines})
      string(APPEND faults "  ${file}: ${line}\n")
    endforeach()
  endforeach()
  set(faults "${faults}" PARENT_SCOPE)
endfunction()

set(above tests)
foreach(floor jit cluster codegen runtime)
  forbid(${floor} "(${above})/")
  string(APPEND above "|${floor}")
endforeach()

forbid(runtime "llvm/|frit/")
forbid(cluster "llvm/|frit/|google/protobuf/")
forbid(codegen "frit/|google/protobuf/")
# Users need none of our dependencies' headers.
forbid(jit/api/include "(${above}|absl|llvm|google)/")

if(faults)
  message(FATAL_ERROR "These includes break the rule in docs/architecture.md:\n${faults}")
endif()
