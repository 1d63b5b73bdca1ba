// The libFuzzer program. It runs the target that FRIT_FUZZ_TARGET names, on the corpus directory
// that is its last argument, and first writes the target's seeds there.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "tests/fuzz/targets.h"

namespace {

const frit::FuzzTarget* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's own.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  const char* name = std::getenv("FRIT_FUZZ_TARGET");
  for (const frit::FuzzTarget& target : frit::FuzzTargets()) {
    if (name == nullptr) std::cout << target.name << "\n";
    if (name != nullptr && std::string(name) == target.name) chosen = &target;
  }
  if (chosen == nullptr) {
    std::cerr << "FRIT_FUZZ_TARGET must name a target; without it, they are listed\n";
    std::exit(2);
  }
  const std::string corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : chosen->seeds()) {
    std::ofstream(absl::StrCat(corpus, "/seed_", number++), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  if (chosen->mutate == nullptr || seed % 8 == 0) return LLVMFuzzerMutate(data, size, max_size);
  char* const bytes = reinterpret_cast<char*>(data);
  return chosen->mutate({bytes, size}, seed).copy(bytes, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::Status status = RunFuzzTarget(*chosen, {reinterpret_cast<const char*>(data), size});
  if (!absl::IsInternal(status)) return 0;
  std::cerr << status << "\n";
  std::abort();
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
