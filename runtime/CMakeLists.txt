set(core "^(base|device|files|gpu|program|tensor)/")
frit_add_floor(frit_runtime_core ONLY ${core} JOIN base+files+tensor device+gpu)
target_link_libraries(frit_runtime_core
  PUBLIC absl::btree absl::cord absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
         absl::statusor absl::str_format absl::strings absl::synchronization frit::isal
         Threads::Threads
  PRIVATE Eigen3::Eigen frit::re2 frit::unistring TBB::tbb)

frit_add_floor(frit_runtime EXCLUDE ${core}
  JOIN arrays+checkpoints graph+ops+resources+functions exec+transforms)
frit_add_protocol(frit_runtime formats/frit_wire)

target_link_libraries(frit_runtime PUBLIC frit_runtime_core
  PRIVATE Eigen3::Eigen frit::re2 frit::zip JPEG::JPEG PNG::PNG
          protobuf::libprotobuf Snappy::snappy)

if(FRIT_SANITIZE MATCHES thread)
  set_source_files_properties(device/thread_pool.cc PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=thread COMPILE_DEFINITIONS FRIT_THREAD_SANITIZER)
endif()
