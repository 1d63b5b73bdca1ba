add_library(frit_fuzz_targets STATIC graph_mutations.cc graph_runs.cc readers.cc stablehlo.cc)
target_link_libraries(frit_fuzz_targets PUBLIC frit_jit_testing)

add_executable(fuzz_replay_test replay_test.cc)
target_link_libraries(fuzz_replay_test PRIVATE frit_fuzz_targets GTest::gmock_main)
frit_add_test(fuzz_replay_test fuzz_replay_test --gtest_brief=1)

if(FRIT_SANITIZE MATCHES fuzzer)
  add_executable(frit_fuzzer fuzzer.cc)
  target_link_libraries(frit_fuzzer PRIVATE frit_fuzz_targets)
  target_link_options(frit_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
