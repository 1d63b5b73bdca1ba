#include "codegen/backends/cpu/cpu_target.h"

#include <tuple>

#include "tests/support/status_matchers.h"

namespace frit {
namespace {

std::tuple<int, int, bool> VectorUnit(const char* processor) {
  const Target target = *NamedCpuTarget(processor);
  return {target.vector_bytes, target.vector_registers, target.has_fma};
}

TEST(CpuTargetTest, NamesGiveTheirVectorUnits) {
  EXPECT_EQ(VectorUnit("x86-64"), std::tuple(16, 16, false));
  EXPECT_EQ(VectorUnit("sandybridge"), std::tuple(32, 16, false));
  EXPECT_EQ(VectorUnit("znver3"), std::tuple(32, 16, true));
  EXPECT_EQ(VectorUnit("x86-64-v4"), std::tuple(64, 32, true));
  EXPECT_EQ(VectorUnit("neoverse-n1"), std::tuple(16, 32, true));
}

TEST(CpuTargetTest, UnknownAnd32BitProcessorsAreRefused) {
  for (const char* name : {"z80", "i386", ""}) {
    EXPECT_THAT(NamedCpuTarget(name),
                FailsWith(absl::StatusCode::kInvalidArgument, absl::StrCat("'", name, "'")));
  }
}

}  // namespace
}  // namespace frit
