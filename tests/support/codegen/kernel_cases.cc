#include "tests/support/codegen/kernel_cases.h"

#include "codegen/composites/max_pool_gradient.h"
#include "tests/support/codegen/motifs.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

Value Product(const Values& x) { return Tanh(MatMul(x[0], x[1]) * 0.1); }
Value Convolution(const Values& x) { return SameConv(x[0], x[1]); }
Value BatchedProduct(const Values& x) { return Dot(x[0], x[1], {0, 1, 3}, {0, 3, 2}, 3); }

Value DepthwiseFilterGradient(const Values& x, int64_t stride) {
  const Window window{{3, 3}, {stride, stride}, {1, 1}, {2 - stride, 2 - stride}, {1, 1}};
  return ConvFilterGrad(x[0], x[1], {3, 3, 1, x[0].dim(3)}, {window, x[0].dim(3)});
}

Value MaxPoolGradient(const Values& x, int64_t size, int64_t stride) {
  const Dims margin = {0, size / 2, size / 2, 0};
  const Window window{{1, size, size, 1}, {1, stride, stride, 1}, {1, 1, 1, 1}, margin, margin};
  return AwardToWinners(x[1], WindowWinner(Opcode::kLt, x[0], window), window, x[0].shape());
}

}  // namespace

Function KernelCase::Build() const {
  return BuildFunction(shapes, [&](const Values& x) { return Values{body(x)}; });
}

const std::vector<KernelCase>& KernelCases() {
  static const std::vector<KernelCase> kCases = {
      {"Elementwise", {{37}}, [](const Values& x) { return Exp(x[0]); }},
      {"ShortRows", {{37, 3}, {3}}, [](const Values& x) { return x[0] - x[1]; }},
      {"Transpose", {{37, 21}}, [](const Values& x) { return Transpose(x[0], {1, 0}); }},
      {"Pad", {{5, 37}}, [](const Values& x) { return Pad(x[0], 1.0, {1, 3}, {2, 9}); }},
      {"Softmax", {{5, 37}}, [](const Values& x) { return Softmax(x[0]); }},
      {"LongRows", {{70, 9001}}, [](const Values& x) { return Softmax(x[0]); }},
      {"ColumnSums", {{21, 37}}, [](const Values& x) { return ReduceSum(x[0], {0}); }},
      {"WholeSum", {{100003}}, [](const Values& x) { return ReduceSum(Abs(x[0]), {0}); }},
      {"Scan", {{21, 37}}, [](const Values& x) { return Scan(Opcode::kAdd, x[0], 1); }},
      {"WildGather",
       {{5, 37}, {21}},
       [](const Values& x) { return Gather(x[0], Convert(x[1] * 9, DType::kInt32), 0); }},
      {"Product", {{13, 21}, {21, 37}}, Product},
      {"UnpackedProduct", {{13, 21}, {21, 32}}, Product},
      {"ThreeVectorProduct", {{13, 21}, {21, 24}}, Product},
      {"VectorTimesMatrix", {{1, 21}, {21, 37}}, Product},
      {"MatrixTimesVector", {{13, 21}, {21, 1}}, Product},
      {"Convolution", {{2, 7, 5, 17}, {3, 3, 17, 21}}, Convolution},
      {"ShortAndTallStrips", {{49, 9}, {9, 1000}}, Product},
      {"GroupsOfStrips",
       {{103, 2100}, {2100, 40}},
       [](const Values& x) { return MatMul(x[0], x[1]) * 0.01; }},
      {"FirstLayer", {{2, 7, 5, 3}, {3, 5, 3, 21}}, Convolution},
      {"Depthwise",
       {{2, 7, 9, 21}, {3, 3, 1, 21}},
       [](const Values& x) { return SameConv(x[0], x[1], 2, 21); }},
      {"DepthwiseTiles",
       {{2, 7, 9, 32}, {3, 3, 1, 32}},
       [](const Values& x) { return Tanh(SameConv(x[0], x[1], 1, 32)); }},
      {"StridedDepthwiseTiles",
       {{1, 6, 19, 24}, {5, 5, 1, 24}},
       [](const Values& x) { return SameConv(x[0], x[1], 2, 24); }},
      {"DilatedDepthwiseTiles",
       {{2, 9, 11, 16}, {3, 3, 1, 16}},
       [](const Values& x) {
         return Conv(x[0], x[1], {{.dilations = {2, 2}, .low = {2, 2}, .high = {2, 2}}, 16});
       }},
      {"LongDepthwise",
       {{2, 1, 40, 32}, {1, 31, 1, 32}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 32); }},
      {"DepthwiseFilterGradient",
       {{2, 5, 21, 32}, {2, 5, 21, 32}},
       [](const Values& x) { return DepthwiseFilterGradient(x, 1); }},
      {"StridedDepthwiseFilterGradient",
       {{2, 8, 32, 24}, {2, 4, 16, 24}},
       [](const Values& x) { return DepthwiseFilterGradient(x, 2); }},
      {"SmallGroups",
       {{2, 5, 9, 20}, {3, 3, 4, 20}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 5); }},
      {"FilterGradientOfSmallGroups",
       {{2, 5, 9, 12}, {2, 5, 9, 24}},
       [](const Values& x) {
         const Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
         return ConvFilterGrad(x[0], x[1], {3, 3, 2, 24}, {window, 6});
       }},
      {"MaxPoolGradient",
       {{2, 9, 11, 21}, {2, 5, 6, 21}},
       [](const Values& x) { return MaxPoolGradient(x, 3, 2); }},
      {"WideMaxPoolGradient",
       {{2, 9, 11, 21}, {2, 9, 11, 21}},
       [](const Values& x) { return MaxPoolGradient(x, 7, 1); }},
      {"InterleavedPieces",
       {{37, 1}},
       [](const Values& x) { return Concat(Values{Exp(x[0]), x[0] * 2, Tanh(x[0])}, 1); }},
      {"TailOfSoftplus", {{37}}, [](const Values& x) { return Log1p(Exp(-Abs(x[0] * 9))); }},
      {"OneColumnDepthwise",
       {{3, 9, 1, 16}, {3, 3, 1, 16}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 16); }},
      {"Attention", {{19, 48}}, [](const Values& x) { return Attention(x[0], x[0], x[0], 3); }},
      {"TurnedTilesWithEdges",
       {{3, 83, 35}, {3, 35, 83}},
       [](const Values& x) { return Transpose(x[0], {0, 2, 1}) * x[1] + 1; }},
      {"TurnedTilesOfFewColumns",
       {{8, 50}},
       [](const Values& x) { return Transpose(x[0], {1, 0}); }},
      {"PaddedTranspose",
       {{3, 27, 35}},
       [](const Values& x) { return Pad(Transpose(x[0], {0, 2, 1}), 2.0, {1, 0, 3}, {0, 0, 19}); }},
      {"AlignedTranspose", {{40, 72}}, [](const Values& x) { return Transpose(x[0], {1, 0}); }},
      {"AliasedTranspose", {{133, 1024}}, [](const Values& x) { return Transpose(x[0], {1, 0}); }},
      {"TransposedPairs",
       {{37, 21, 2}},
       [](const Values& x) { return Transpose(x[0], {1, 0, 2}); }},
      {"InterleavedPairs", {{37, 2}, {37, 2}}, [](const Values& x) { return Concat(x, 1); }},
      {"PairsAtOddPlaces", {{37, 5}}, [](const Values& x) { return SliceAxis(x[0], 1, 2, 2); }},
      {"PairsFromAnOddPlace", {{37, 6}}, [](const Values& x) { return SliceAxis(x[0], 1, 3, 2); }},
      {"PaddedBytes",
       {{5, 137}},
       [](const Values& x) {
         return Convert(Pad(Copy(Gt(x[0], 0)), 1.0, {1, 3}, {2, 9}), x[0].dtype());
       }},
      {"AnyOfMany",
       {{9, 333}},
       [](const Values& x) {
         return Convert(Reduce(Opcode::kOr, Gt(x[0] * x[0], 0.99), {1}), x[0].dtype());
       }},
      {"Selection",
       {{5, 333}},
       [](const Values& x) { return Gather(x[0], Largest(x[0], 21), 1, 1); }},
      {"SelectionOfWhatIsAlsoStored",
       {{5, 333}},
       [](const Values& x) {
         const Value scores = x[0] * x[0];
         return Gather(scores, Largest(scores, 21), 1, 1);
       }},
      {"RowsInRegisters", {{9, 776}}, [](const Values& x) { return Normalize(x[0]); }},
      {"RowsWithASummary",
       {{3, 520}},
       [](const Values& x) { return Softmax(x[0]) + ReduceSum(x[0], {0, 1}); }},
      {"TallColumnSums", {{600, 40}}, [](const Values& x) { return ReduceSum(x[0] * 0.1, {0}); }},
      {"WideColumns",
       {{21, 1101}},
       [](const Values& x) { return x[0] - ReduceMax(x[0], {0}, kKeepDims); }},
      {"WideScan", {{21, 301}}, [](const Values& x) { return Scan(Opcode::kAdd, x[0], 0); }},
      {"WeightGradient",
       {{2050, 67}, {2050, 65}},
       [](const Values& x) { return Dot(x[0], x[1], {2, 0}, {2, 1}, 2) * 0.01; }},
      {"ManyPieces", {{7, 5}}, [](const Values& x) { return Concat(Values(37, x[0]), 1); }},
      {"MediumTiles", {{33, 100, 12}, {33, 12, 68}}, BatchedProduct},
      {"LargeTiles", {{128, 68, 20}, {128, 20, 67}}, BatchedProduct},
      {"TransposedProduct",
       {{68, 36}, {44, 68}},
       [](const Values& x) { return Dot(x[0], x[1], {2, 0}, {1, 2}, 2) * 0.1; }},
      {"TurnedProduct",
       {{17, 600}, {520, 600}},
       [](const Values& x) { return Dot(x[0], x[1], {0, 2}, {1, 2}, 2) * 0.02; }},
      {"TurnedProductOfFewRows",
       {{2, 3, 600}, {520, 600}},
       [](const Values& x) { return Dot(x[0], x[1], {0, 1, 3}, {2, 3}, 3) * 0.02; }},
      {"BatchesInsideRows",
       {{131, 5, 19}, {5, 19, 37}},
       [](const Values& x) { return Dot(x[0], x[1], {0, 1, 3}, {1, 3, 2}, 3) * 0.1; }},
      {"OverlappingPanels", {{9, 21}, {21, 389}}, Product},
      {"OverlappingVectors", {{60, 21}, {21, 23}}, Product},
      {"FewFeatures", {{2, 5, 19, 12}, {3, 3, 12, 3}}, Convolution},
      {"SmallFilterOnColours", {{2, 48, 50, 3}, {3, 3, 3, 1}}, Convolution},
      {"FarPadding", {{2, 1500}}, [](const Values& x) { return Pad(x[0], 1.0, {2, 3}, {2, 9}); }},
      {"FourVectorProduct", {{13, 21}, {21, 128}}, Product},
      {"NarrowGroups",
       {{2, 5, 9, 12}, {3, 3, 3, 8}},
       [](const Values& x) { return SameConv(x[0], x[1], 2, 4); }},
      {"WideGroups",
       {{2, 5, 9, 10}, {3, 3, 5, 18}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 2); }},
      {"DepthMultiplier",
       {{2, 5, 9, 8}, {3, 3, 1, 16}},
       [](const Values& x) { return SameConv(x[0], x[1], 1, 8); }},
      {"ShortStrides",
       {{3 * 64}, {4 * 37}},
       [](const Values& x) {
         return Concat(Values{SliceAxis(x[0], 0, 2, 64, 3), SliceAxis(x[1], 0, 3, 37, 4),
                              Reverse(x[1], {0}), SliceAxis(x[0], 0, 190, 96, -2)},
                       0);
       }},
      {"Interleaving",
       {{77, 1}, {77, 1}},
       [](const Values& x) { return Concat(Values{Exp(x[0]), x[1], x[0]}, 1); }},
      {"Sorting", {{3, 700}}, [](const Values& x) { return Gather(x[0], ArgSort(x[0], 1), 1, 1); }},
      {"ChainOfUpdates",
       {{9, 37}, {2}},
       [](const Values& x) {
         const Value rows = Convert(Abs(x[1]) * 4, DType::kInt32);
         Value table = Exp(x[0]);
         Value sums = ReduceSum(table, {0});
         for (int turn = 0; turn < 3; ++turn) {
           table = Scatter(table, rows + turn, Gather(table, rows, 0) * 0.5, Opcode::kAdd);
           sums = sums + ReduceMax(table, {0});
         }
         return table * sums;
       }},
  };
  return kCases;
}

}  // namespace frit::ir
