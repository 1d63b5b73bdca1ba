#include "runtime/base/fingerprint.h"

#include <gtest/gtest.h>

#include <string>

namespace frit {
namespace {

// The sum was recorded from the FarmHash library.
TEST(FingerprintTest, IsFarmHashsAtEveryLength) {
  std::string bytes;
  uint64_t sum = 0;
  for (int size = 0; size <= 300; ++size) {
    sum = 31 * sum + Fingerprint64(bytes);
    bytes += static_cast<char>(37 * size + 200);
  }
  EXPECT_EQ(sum, 0x37e93fb708df00f3U);
}

}  // namespace
}  // namespace frit
