#include "codegen/ir/verifier.h"

#include "codegen/ir/builder.h"
#include "codegen/ir/text.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

TEST(VerifierTest, NamesTheRequirementThatAnInstructionBreaks) {
  const std::pair<const char*, const char*> kCases[] = {
      {"%r = add %x", "add needs another number of operands, got (f32[2,3])"},
      {"%r = add %x, %image", "operands of one shape"},
      {"%r = exp %i", "exp needs another element type"},
      {"%r = max %p, %p", "max needs another element type"},
      {"%r = select %x, %x, %x", "a bool condition"},
      {"%r = bitcast %x : i64[2,3]", "of the operand's width"},
      {"%r = iota axis=1 : i32[4]", "axes in range"},
      {"%r = broadcast %x axes=[1,0] : f32[3,2]", "ascending axes"},
      {"%r = broadcast %x axes=[0,1] : f32[2,4,3]", "extents that equal the result's"},
      {"%r = reshape %x : f32[7]", "as many elements, got (f32[2,3]) to f32[7]"},
      {"%r = transpose %x axes=[0]", "a permutation"},
      {"%r = slice %x starts=[0,2] : f32[2,2]", "a range inside the operand"},
      {"%r = slice %x starts=[0,0] strides=[1,-1] : f32[2,2]", "a range inside the operand"},
      {"%r = slice %x starts=[0,1] strides=[1,9223372036854775807] : f32[2,2]", "fit in 64 bits"},
      {"%r = pad %x, %s low=[0,-1] high=[0,0]", "not negative"},
      {"%r = pad %x, %s low=[0,1000000000000000000] high=[0,0]", "a possible shape"},
      {"%r = concat %x, %image axis=0", "operands of one rank"},
      {"%r = dynamic_slice %x, %s, %s : f32[1,1]", "integer scalar starts"},
      {"%r = gather %x, %i axis=1 batch_axes=1", "equal batch extents"},
      {"%r = scatter %x, %i, %x", "one update per index"},
      {"%r = reduce %x combine=sub axes=[0]", "to combine"},
      {"%r = scan %x axes=[0,1]", "one axis"},
      {"%r = reduce_window %x sizes=[1,0]", "positive window sizes"},
      {"%r = dot %x, %x lhs=[0,2] rhs=[2,1] : f32[2,3]", "equal extents for equal labels"},
      {"%r = dot %x, %x lhs=[0,3] rhs=[1,3] : f32[2,2]", "without a gap"},
      {"%r = dot %x, %x lhs=[0,2] rhs=[1,3] : f32[2,2]", "summed labels in both operands"},
      {"%r = conv %image, %image", "as many input channels"},
      {"check %p message=\"{1}\"", "an operand for each placeholder"},
      {"check %p, %x message=\"{1}\"", "the condition's shape"},
      {"check %p message=\"{oops\"", "well-formed placeholders"},
  };
  for (const auto& [line, complaint] : kCases) {
    const std::string text =
        absl::StrCat("func(%x: f32[2,3], %s: f32[], %i: i32[5], %p: bool[4], %image: f32[1,5,3]) {",
                     line, " return }");
    EXPECT_THAT(Parse(text).status(), FailsWith(absl::StatusCode::kInvalidArgument, complaint))
        << line;
  }
}

TEST(VerifierTest, RejectsValuesOfAnotherFunction) {
  Function other;
  const Value foreign = Parameter(other, {DType::kFloat32, {2}});
  Function reader;
  reader.Append({.opcode = Opcode::kNeg, .type = foreign.type(), .operands = {foreign.get()}});
  EXPECT_THAT(Verify(reader),
              FailsWith(absl::StatusCode::kInvalidArgument, "%0: an operand is not"));
  Function returner;
  returner.AddResult(foreign.get());
  EXPECT_THAT(Verify(returner), FailsWith(absl::StatusCode::kInvalidArgument, "a result is not"));
}

}  // namespace
}  // namespace frit::ir
