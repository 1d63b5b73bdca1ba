#include <string>

#include "codegen/passes/compact_scatters.h"
#include "codegen/passes/simplify.h"
#include "tests/support/codegen/ir_matchers.h"

namespace frit::ir {
namespace {

TEST(SimplifyTest, CollapsesTransposesAndReshapes) {
  EXPECT_THAT(R"(
    func(%x: f32[2,3,5]) {
      %a = transpose %x axes=[1,2,0]
      %b = transpose %a axes=[1,2,0]
      %c = reshape %b : f32[10,3]
      %d = reshape %c : f32[30]
      return %d
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[2,3,5]) {
      %b = transpose %x axes=[2,0,1]
      %d = reshape %b : f32[30]
      return %d
    })"));
}

TEST(SimplifyTest, MovingOrAddingUnitAxesIsAReshape) {
  EXPECT_THAT(R"(
    func(%x: f32[3,1,5]) {
      %t = transpose %x axes=[1,0,2]
      %b = broadcast %t axes=[0,1,2] : f32[1,3,5,1]
      return %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3,1,5]) {
      %r = reshape %x : f32[1,3,5,1]
      return %r
    })"));
}

TEST(SimplifyTest, MovesABroadcastLast) {
  EXPECT_THAT(R"(
    func(%x: f32[6]) {
      %b = broadcast %x axes=[0] : f32[6,5]
      %r = reshape %b : f32[2,3,5]
      %t = transpose %r axes=[2,0,1]
      %s = slice %t starts=[1,0,0] : f32[4,2,3]
      return %s
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[6]) {
      %r = reshape %x : f32[2,3]
      %b = broadcast %r axes=[1,2] : f32[4,2,3]
      return %b
    })"));
}

TEST(SimplifyTest, KeepsAReshapeThatMixesRepeatedAxesWithOthers) {
  EXPECT_THAT(R"(
    func(%x: f32[6]) {
      %b = broadcast %x axes=[0] : f32[6,5]
      %r = reshape %b : f32[30]
      return %r
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, ComposesSlices) {
  EXPECT_THAT(R"(
    func(%x: f32[31]) {
      %a = slice %x starts=[29] strides=[-2] : f32[11]
      %b = slice %a starts=[1] strides=[3] : f32[3]
      return %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[31]) {
      %b = slice %x starts=[27] strides=[-6] : f32[3]
      return %b
    })"));
}

TEST(SimplifyTest, SlicesReachThroughConcatsAndPads) {
  EXPECT_THAT(R"(
    func(%x: f32[3], %y: f32[5], %fill: f32[]) {
      %c = concat %x, %y, %x axis=0
      %p = pad %c, %fill low=[2] high=[1]
      %s = slice %p starts=[5] : f32[5]
      return %s
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3], %y: f32[5], %fill: f32[]) {
      return %y
    })"));
}

TEST(SimplifyTest, FlattensConcatsAndJoinsAdjacentSlices) {
  EXPECT_THAT(R"(
    func(%x: f32[7], %y: f32[3]) {
      %a = slice %x starts=[0] : f32[2]
      %b = slice %x starts=[2] : f32[5]
      %inner = concat %y, %a axis=0
      %c = concat %inner, %b axis=0
      return %c
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[7], %y: f32[3]) {
      %c = concat %y, %x axis=0
      return %c
    })"));
}

TEST(SimplifyTest, MergesPadsOfOneFill) {
  EXPECT_THAT(R"(
    func(%x: f32[3], %fill: f32[]) {
      %a = pad %x, %fill low=[1] high=[0] interior=[2]
      %b = pad %a, %fill low=[2] high=[5]
      return %b
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3], %fill: f32[]) {
      %b = pad %x, %fill low=[3] high=[5] interior=[2]
      return %b
    })"));
}

TEST(SimplifyTest, IndexingByConstantsIsASlice) {
  EXPECT_THAT(R"(
    func(%x: f32[99,3]) {
      %i = iota axis=1 : i32[1,33]
      %g = gather %x, %i axis=0
      %far = constant 500 : i64[]
      %d = dynamic_slice %x, %far, %far : f32[7,2]
      return %g, %d
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[99,3]) {
      %s = slice %x starts=[0,0] : f32[33,3]
      %g = reshape %s : f32[1,33,3]
      %d = slice %x starts=[92,1] : f32[7,2]
      return %g, %d
    })"));
}

TEST(SimplifyTest, OverlappingFramesAreAView) {
  EXPECT_THAT(R"(
    func(%x: f32[2,9]) {
      %i = constant [0,1,2, 2,3,4, 4,5,6] : i32[3,3]
      %g = gather %x, %i axis=1
      return %g
    })",
              LosesOpcode(Simplify, Opcode::kGather));
  for (const char* indices : {"[0,1,2, 2,3,4, 4,5,7]", "[3,4,5, 5,6,7, 7,8,9]"}) {
    EXPECT_THAT(std::string("func(%x: f32[2,9]) { %i = constant ") + indices +
                    " : i32[3,3] %g = gather %x, %i axis=1 return %g }",
                IsKeptBy(Simplify));
  }
}

TEST(SimplifyTest, KeepsAGatherWhoseIndicesAreClampedUnevenly) {
  EXPECT_THAT(R"(
    func(%x: f32[3]) {
      %i = constant [1,2,3] : i32[3]
      %g = gather %x, %i axis=0
      return %g
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, ReducingUnitAxesIsAReshape) {
  EXPECT_THAT(R"(
    func(%x: f32[3,1]) {
      %s = scan %x axes=[1]
      %r = reduce %s axes=[1]
      return %r
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3,1]) {
      %r = reshape %x : f32[3]
      return %r
    })"));
}

TEST(SimplifyTest, SumsABroadcastByMultiplying) {
  EXPECT_THAT(R"(
    func(%x: i32[3]) {
      %b = broadcast %x axes=[1] : i32[5,3]
      %r = reduce %b axes=[0]
      return %r
    })",
              RewritesTo(Simplify, R"(
    func(%x: i32[3]) {
      %five0 = constant 5 : i32[]
      %five = broadcast %five0 : i32[3]
      %r = mul %x, %five
      return %r
    })"));
}

TEST(SimplifyTest, AWindowOverWholeAxesIsAReduce) {
  EXPECT_THAT(R"(
    func(%x: f32[2,7,7,3]) {
      %p = reduce_window %x sizes=[1,7,7,1]
      return %p
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[2,7,7,3]) {
      %s = reduce %x axes=[1,2]
      %p = reshape %s : f32[2,1,1,3]
      return %p
    })"));
}

TEST(SimplifyTest, FoldsZeroPaddingIntoAConvolution) {
  EXPECT_THAT(R"(
    func(%x: f32[2,7,3], %w: f32[3,3,5]) {
      %z = constant 0 : f32[]
      %p = pad %x, %z low=[0,1,0] high=[0,2,0]
      %y = conv %p, %w low=[1]
      return %y
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[2,7,3], %w: f32[3,3,5]) {
      %y = conv %x, %w low=[2] high=[2]
      return %y
    })"));
}

TEST(SimplifyTest, AFilterThatCoversItsInputMakesAProduct) {
  EXPECT_THAT(R"(
    func(%x: f32[2,4,7,3], %w: f32[4,7,3,5]) {
      %y = conv %x, %w
      return %y
    })",
              LosesOpcode(Simplify, Opcode::kConv));
}

TEST(SimplifyTest, ZeroPaddingStillCountsInAMaximum) {
  EXPECT_THAT(R"(
    func(%x: f32[7]) {
      %z = constant 0 : f32[]
      %p = pad %x, %z low=[1] high=[1]
      %y = reduce_window %p combine=max sizes=[3]
      return %y
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[7]) {
      %inside = reduce_window %x combine=max sizes=[3] low=[1] high=[1]
      %edges = constant [0,-inf,-inf,-inf,-inf,-inf,0] : f32[7]
      %y = max %inside, %edges
      return %y
    })"));
}

TEST(SimplifyTest, DropsTapsThatOnlySeePadding) {
  EXPECT_THAT(R"(
    func(%x: f32[5,3]) {
      %y = reduce_window %x combine=add sizes=[1001,7] dilations=[1,3] low=[500,10] high=[500,8]
      return %y
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[5,3]) {
      %y = reduce_window %x combine=add sizes=[9,3] dilations=[1,3] low=[4,4] high=[4,2]
      return %y
    })"));
}

TEST(SimplifyTest, AbsorbsTransposesIntoADot) {
  EXPECT_THAT(R"(
    func(%a: f32[2,3,5], %b: f32[2,7,5]) {
      %t = transpose %b axes=[0,2,1]
      %d = dot %a, %t lhs=[0,1,3] rhs=[0,3,2] : f32[2,3,7]
      %r = transpose %d axes=[1,0,2]
      return %r
    })",
              RewritesTo(Simplify, R"(
    func(%a: f32[2,3,5], %b: f32[2,7,5]) {
      %r = dot %a, %b lhs=[1,0,3] rhs=[1,2,3] : f32[3,2,7]
      return %r
    })"));
}

TEST(SimplifyTest, KeepsATransposeOfADotsLastAxis) {
  EXPECT_THAT(R"(
    func(%a: f32[3,5], %b: f32[5,7]) {
      %d = dot %a, %b lhs=[0,2] rhs=[2,1] : f32[3,7]
      %r = transpose %d axes=[1,0]
      return %r
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, DoesNotRepeatASharedDot) {
  EXPECT_THAT(R"(
    func(%a: f32[2,3,5], %b: f32[5,7]) {
      %d = dot %a, %b lhs=[0,1,3] rhs=[3,2] : f32[2,3,7]
      %r = transpose %d axes=[1,0,2]
      return %r, %d
    })",
              IsKeptBy(Simplify));
}

TEST(SimplifyTest, ADotOfOneTermIsAProduct) {
  EXPECT_THAT(R"(
    func(%a: f32[3,1], %b: f32[1,7]) {
      %d = dot %a, %b lhs=[1,2] rhs=[2,0] : f32[7,3]
      return %d
    })",
              LosesOpcode(Simplify, Opcode::kDot));
}

TEST(SimplifyTest, ComputesBeforePadding) {
  EXPECT_THAT(R"(
    func(%x: f32[3], %fill: f32[], %c: f32[]) {
      %padded = pad %x, %fill low=[1] high=[2] interior=[1]
      %cs = broadcast %c axes=[] : f32[8]
      %y = sub %cs, %padded
      return %y
    })",
              RewritesTo(Simplify, R"(
    func(%x: f32[3], %fill: f32[], %c: f32[]) {
      %cs = broadcast %c axes=[] : f32[3]
      %inside = sub %cs, %x
      %outside = sub %c, %fill
      %y = pad %inside, %outside low=[1] high=[2] interior=[1]
      return %y
    })"));
}

TEST(SimplifyTest, ExtremumOfAWindowNeedsNoPaddedCopy) {
  for (const std::string combine : {"min", "max"}) {
    EXPECT_THAT(R"(
      func(%x: f32[9,11], %fill: f32[]) {
        %padded = pad %x, %fill low=[4,0] high=[1,2]
        %y = reduce_window %padded combine=)" +
                    combine + R"( sizes=[3,2] strides=[2,1] dilations=[1,2]
        return %y
      })",
                LosesOpcode(Simplify, Opcode::kPad));
  }
}

TEST(CompactScattersTest, FewRowsOverAUniformArrayStayInATable) {
  EXPECT_THAT(
      R"(
    func(%mean: f32[2100,33], %fill: f32[], %updates: f32[8,33]) {
      %base = broadcast %fill axes=[] : f32[2100,33]
      %ids = constant [2099,5,-1,0,5,2100,-2100,5] : i32[8]
      %dense = scatter %base, %ids, %updates combine=add
      %y = sub %dense, %mean
      return %y
    })",
      RewritesTo([](Function& function) { return CompactScatters(function) && Simplify(function); },
                 R"(
    func(%mean: f32[2100,33], %fill: f32[], %updates: f32[8,33]) {
      %ids = constant [2099,5,-1,0,5,2100,-2100,5] : i32[8]
      %count = constant 8 : i32[]
      %untouched = broadcast %count axes=[] : i32[2100]
      %positions = iota axis=0 : i32[8]
      %slots = scatter %untouched, %ids, %positions combine=min
      %found = gather %slots, %ids axis=0
      %in_range = constant [true,true,false,true,true,false,false,true] : bool[8]
      %none = constant -1 : i32[]
      %nones = broadcast %none axes=[] : i32[8]
      %targets = select %in_range, %found, %nones
      %base = broadcast %fill axes=[] : f32[9,33]
      %table = scatter %base, %targets, %updates combine=add
      %dense = gather %table, %slots axis=0
      %y = sub %dense, %mean
      return %y
    })"));
}

TEST(CompactScattersTest, ArrayThatIsNeededWholeIsKept) {
  EXPECT_THAT(R"(
    func(%fill: f32[], %ids: i32[8], %updates: f32[8,33]) {
      %base = broadcast %fill axes=[] : f32[2100,33]
      %dense = scatter %base, %ids, %updates combine=add
      return %dense
    })",
              IsKeptBy(CompactScatters));
}

}  // namespace
}  // namespace frit::ir
