frit_add_floor(frit_runtime)
target_link_libraries(frit_runtime
  PUBLIC absl::btree absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::statusor
         absl::str_format absl::strings absl::synchronization Threads::Threads
  PRIVATE TBB::tbb)
