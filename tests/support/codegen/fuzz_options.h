#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace frit {

// Which seeds a random test tries. FRIT_FUZZ_SEED is the first, FRIT_FUZZ_CASES is how many, and
// FRIT_FUZZ_VERBOSE=1 prints each case before it runs, to find one that crashes.
struct FuzzOptions {
  explicit FuzzOptions(int64_t usual_cases)
      : first_seed(FromEnvironment("FRIT_FUZZ_SEED", 0)),
        end_seed(first_seed + FromEnvironment("FRIT_FUZZ_CASES", usual_cases)),
        verbose(FromEnvironment("FRIT_FUZZ_VERBOSE", 0) != 0) {}

  int64_t first_seed;
  int64_t end_seed;
  bool verbose;

 private:
  static int64_t FromEnvironment(const char* name, int64_t fallback) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoll(text) : fallback;
  }
};

}  // namespace frit
