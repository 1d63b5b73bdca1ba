frit_add_floor(frit_runtime)

set(wire_schema ${CMAKE_CURRENT_SOURCE_DIR}/formats/frit_wire.proto)
set(wire_code ${CMAKE_CURRENT_BINARY_DIR}/formats/frit_wire.pb)
add_custom_command(
  OUTPUT ${wire_code}.cc ${wire_code}.h
  COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR} -I${PROJECT_SOURCE_DIR}
          -I${Protobuf_INCLUDE_DIR} ${wire_schema}
  DEPENDS ${wire_schema} protobuf::protoc)
target_sources(frit_runtime PRIVATE ${wire_code}.cc ${wire_code}.h)
# Of KISS FFT, only the template in its header is used.
target_include_directories(frit_runtime SYSTEM PRIVATE ${PROJECT_BINARY_DIR} ${FRIT_kissfft-float_INCLUDE_DIR})

target_link_libraries(frit_runtime
  PUBLIC absl::btree absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::statusor
         absl::str_format absl::strings absl::synchronization Threads::Threads
  PRIVATE Eigen3::Eigen frit::farmhash frit::re2 frit::zip JPEG::JPEG PNG::PNG
          protobuf::libprotobuf Snappy::snappy TBB::tbb)
