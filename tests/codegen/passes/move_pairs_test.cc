#include "codegen/passes/move_pairs.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

// Splits `x`, makes `%y` of `%p` for each part, in which `@` is that part's number, and joins them.
std::string OnParts(const char* work, const char* shape) {
  std::string text = "func(%x: f32[5,7,2], %i: i32[5], %j: i32[5]) {";
  for (const char* part : {"0", "1"}) {
    absl::StrAppend(&text,
                    absl::StrReplaceAll(
                        absl::StrCat("%s@ = slice %x starts=[0,0,@] strides=[1,1,1] : f32[5,7,1]\n"
                                     "%p@ = reshape %s@ : f32[5,7]\n",
                                     work, "\n%r@ = reshape %y@ : f32[", shape, ",1]\n"),
                        {{"@", part}, {"#", part[0] == '0' ? "i" : "j"}}));
  }
  return text + "%z = concat %r0, %r1 axis=2 return %z }";
}

TEST(MovePairsTest, PartsThatMoveAlikeAreNeverSplit) {
  for (const auto& [work, shape] :
       {std::pair("%y@ = transpose %p@ axes=[1,0]", "7,5"),
        {"%y@ = gather %p@, %i axis=1", "5,5"},
        {"%y@ = scatter %p@, %i, %p@ combine=add", "5,7"},
        {"%n@ = neg %p@  %y@ = slice %n@ starts=[4,2] strides=[-2,1] : f32[3,4]", "3,4"}}) {
    EXPECT_THAT(OnParts(work, shape), LosesOpcode(MovePairs, Opcode::kConcat)) << work;
  }
}

TEST(MovePairsTest, PartsThatDifferStayApart) {
  for (const auto& [work, shape] :
       {std::pair("%y@ = gather %p@, %# axis=1", "5,5"),
        {"%y@ = slice %p@ starts=[@,0] strides=[1,1] : f32[3,7]", "3,7"},
        {"%y@ = sub %p@, %p0", "5,7"}}) {
    EXPECT_THAT(OnParts(work, shape), IsKeptBy(MovePairs)) << work;
  }
}

}  // namespace
}  // namespace frit::ir
