#include "codegen/passes/expand_sorts.h"

#include "absl/strings/str_cat.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

TEST(ExpandSortsTest, ShortAndLongRunsOfEveryTypeKeepTheirOrder) {
  for (const char* dtype :
       {"bool", "i8", "i32", "i64", "u16", "u32", "u64", "f16", "bf16", "f32", "f64"}) {
    for (const int length : {1, 7, 256, 257, 512, 700}) {
      const std::string text = absl::StrCat("func(%x: ", dtype, "[2,", length,
                                            ",3]) { %r = arg_sort %x axis=1 return %r }");
      EXPECT_THAT(text, LosesOpcode(ExpandSorts, Opcode::kArgSort));
      EXPECT_THAT(text, LosesOpcode(ExpandSortsByBytes, Opcode::kArgSort));
    }
  }
}

TEST(ExpandSortsTest, SelectionsOfEverySizeKeepTheirOrder) {
  for (const char* dtype : {"i8", "u64", "f16", "f32"}) {
    for (const int count : {1, 5, 20, 50, 700}) {
      EXPECT_THAT(absl::StrCat("func(%x: ", dtype, "[2,700]) { %r = largest %x : i32[2,", count,
                               "] return %r }"),
                  LosesOpcode(ExpandSelections, Opcode::kLargest));
    }
  }
}

}  // namespace
}  // namespace frit::ir
