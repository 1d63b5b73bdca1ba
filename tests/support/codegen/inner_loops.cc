#include "tests/support/codegen/inner_loops.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tests/support/codegen/motifs.h"

namespace frit {
namespace {

using Words = std::vector<absl::string_view>;

struct BasicBlock {
  std::vector<Words> instructions;  // Without their guards.
  std::vector<absl::string_view> targets;
  bool falls_through = true;
};

// "ld.global.v4.b32" moves 16 bytes.
int BytesMoved(const Words& instruction) {
  int bytes = 0;
  if (absl::StartsWith(instruction[0], "cp.async"))
    return absl::SimpleAtoi(instruction[3], &bytes) ? bytes : 0;
  const Words parts = absl::StrSplit(instruction[0], '.');
  if (!absl::SimpleAtoi(parts.back().substr(1), &bytes)) return 0;
  return bytes / 8 *
         (std::ranges::count(parts, "v4") > 0   ? 4
          : std::ranges::count(parts, "v2") > 0 ? 2
                                                : 1);
}

void Count(const BasicBlock& block, InnerLoop& loop) {
  for (const Words& instruction : block.instructions) {
    const auto is = [&](const char* start) {
      return absl::StartsWith(instruction[0], start) ? 1 : 0;
    };
    ++loop.instructions;
    loop.matrix_products += is("mma.");
    loop.multiply_adds += is("fma.");
    loop.integer_divisions += is("div.u") + is("div.s") + is("rem.");
    loop.branches += is("bra");
    loop.barriers += is("bar.sync") + is("bar.red");
    if (absl::StrContains(instruction[0], ".global") && is("cvta") == 0)
      loop.global_bytes += BytesMoved(instruction);
  }
}

// By block, those that can follow it, at once or later.
std::vector<std::vector<bool>> Reach(const std::vector<BasicBlock>& blocks,
                                     const std::map<absl::string_view, size_t>& labels) {
  std::vector reach(blocks.size(), std::vector<bool>(blocks.size()));
  for (size_t start = 0; start < blocks.size(); ++start) {
    for (std::vector<size_t> pending = {start}; !pending.empty();) {
      const size_t from = pending.back();
      pending.pop_back();
      const auto visit = [&](size_t next) {
        if (next < blocks.size() && !reach[start][next]) {
          reach[start][next] = true;
          pending.push_back(next);
        }
      };
      for (const absl::string_view target : blocks[from].targets) visit(labels.at(target));
      if (blocks[from].falls_through) visit(from + 1);
    }
  }
  return reach;
}

using ir::Value;
using Values = std::vector<Value>;

Value Product(const Values& x) { return ir::MatMul(x[0], x[1]); }
Value Convolution(const Values& x) { return ir::SameConv(x[0], x[1]); }

ir::ConvAttrs Padded(int64_t stride) {
  return {{.strides = {stride, stride}, .low = {1, 1}, .high = {1, 1}}};
}

template <bool kIsCausal>
Value Attend(const Values& x) {
  Value scores = Dot(x[0], x[1], {0, 1, 3}, {0, 2, 3}, 3) * 0.125;
  const auto position = [&](int axis) {
    return Iota(scores.function(), {DType::kInt32, scores.shape()}, axis);
  };
  if (kIsCausal) scores = Select(Le(position(2), position(1)), scores, -1e9);
  return Dot(Convert(ir::Softmax(scores), x[2].dtype()), x[2], {0, 1, 3}, {0, 3, 2}, 3);
}

Value SegmentSum(const Values& x) {
  return Scatter(x[0], Convert(x[1], DType::kInt32), x[2], ir::Opcode::kAdd);
}

}  // namespace

InnerLoop InnerLoopOf(absl::string_view ptx) {
  std::vector<BasicBlock> blocks(1);
  std::map<absl::string_view, size_t> labels;
  for (absl::string_view line : absl::StrSplit(ptx, '\n')) {
    line = absl::StripAsciiWhitespace(line.substr(0, line.find("//")));
    if (absl::EndsWith(line, ":")) {
      labels[line.substr(0, line.size() - 1)] = blocks.size();
      blocks.emplace_back();
    }
    if (!absl::EndsWith(line, ";") || line[0] == '.') continue;
    Words words = absl::StrSplit(line, absl::ByAnyChar(" \t,;"), absl::SkipEmpty());
    const bool is_guarded = words[0][0] == '@';
    if (is_guarded) words.erase(words.begin());
    blocks.back().instructions.push_back(words);
    const bool branches = absl::StartsWith(words[0], "bra");
    if (!branches && words[0] != "ret") continue;
    if (branches) blocks.back().targets.push_back(words[1]);
    blocks.back().falls_through = is_guarded;
    blocks.emplace_back();
  }

  const std::vector<std::vector<bool>> reach = Reach(blocks, labels);
  InnerLoop whole;
  std::vector<InnerLoop> loops;
  for (size_t i = 0; i < blocks.size(); ++i) {
    Count(blocks[i], whole);
    if (!reach[i][i]) continue;
    loops.emplace_back();
    for (size_t j = 0; j < blocks.size(); ++j) {
      if (reach[i][j] && reach[j][i]) Count(blocks[j], loops.back());
    }
  }
  const auto weight = [](const InnerLoop& loop) {
    return std::tuple(loop.matrix_products, loop.barriers, loop.multiply_adds, loop.global_bytes);
  };
  return loops.empty() ? whole : std::ranges::max(loops, {}, weight);
}

ir::Function GpuKernelKind::Build() const {
  ir::Function function;
  Values parameters;
  for (const Shape& shape : shapes) parameters.push_back(Parameter(function, {dtype, shape}));
  function.AddResult(body(parameters).get());
  return function;
}

const std::vector<GpuKernelKind>& GpuKernelKinds() {
  using enum DType;
  static const Shape kImages = {32, 56, 56, 128};
  static const Shape kFilter = {3, 3, 128, 128};
  static const std::vector<Shape> kHeads(3, {96, 1024, 64});
  static const std::vector<GpuKernelKind> kKinds = {
      {"product_f16", kFloat16, {{4096, 4096}, {4096, 4096}}, Product, true},
      {"product_f32", kFloat32, {{4096, 4096}, {4096, 4096}}, Product, true},
      {"product_odd_width", kFloat16, {{2048, 768}, {768, 50257}}, Product, true},
      {"product_unaligned", kFloat16, {{4096, 99}, {99, 67}}, Product, true},
      {"product_few_rows", kFloat16, {{2, 4096}, {4096, 4096}}, Product, true},
      {"product_of_a_view",
       kFloat16,
       {{70, 300, 11}, {110, 256}},
       [](const Values& x) {
         return Product({Reshape(Transpose(x[0], {1, 0, 2}), {2100, 110}), x[1]});
       },
       true},
      {"conv_f16", kFloat16, {kImages, kFilter}, Convolution, true},
      {"conv_f32", kFloat32, {kImages, kFilter}, Convolution, true},
      {"conv_first_layer",
       kFloat16,
       {{32, 224, 224, 3}, {7, 7, 3, 64}},
       [](const Values& x) { return ir::SameConv(x[0], x[1], 2); },
       true},
      {"conv_depthwise",
       kFloat32,
       {kImages, {3, 3, 1, 128}},
       [](const Values& x) { return ir::SameConv(x[0], x[1], 1, 128); },
       true},
      {"conv_input_grad",
       kFloat16,
       {{32, 28, 28, 128}, kFilter},
       [](const Values& x) { return ConvInputGrad(x[0], x[1], kImages, Padded(2)); },
       true},
      {"conv_filter_grad",
       kFloat16,
       {kImages, kImages},
       [](const Values& x) { return ConvFilterGrad(x[0], x[1], kFilter, Padded(1)); },
       true},
      {"attention", kFloat16, kHeads, Attend<false>, true},
      {"attention_causal", kFloat16, kHeads, Attend<true>, true},
      {"attention_f32", kFloat32, kHeads, Attend<true>, true},
      {"attention_backward", kFloat16, std::vector<Shape>(4, {8, 1024, 12, 64}),
       [](const Values& x) {
         const Values all = ir::TrainedAttention{.is_causal = true}.Gradients(x);
         return all[0] + all[1] + all[2] + all[3];
       },
       true},
      {"map",
       kFloat32,
       {{4096, 4096}, {4096}},
       [](const Values& x) { return Max(x[0] + x[1], 0); }},
      {"map_odd_width",
       kFloat32,
       {{2048, 50257}, {50257}},
       [](const Values& x) { return Max(x[0] + x[1], 0); }},
      {"softmax", kFloat32, {{16384, 1024}}, [](const Values& x) { return ir::Softmax(x[0]); }},
      {"softmax_odd_width",
       kFloat32,
       {{2048, 50257}},
       [](const Values& x) { return ir::Softmax(x[0]); }},
      {"column_sum",
       kFloat32,
       {{4096, 8192}},
       [](const Values& x) { return ReduceSum(x[0], {0}); }},
      {"transpose",
       kFloat32,
       {{4096, 4096}},
       [](const Values& x) { return Transpose(x[0], {1, 0}); }},
      {"segment_sum", kFloat32, {{50000, 128}, {100000}, {100000, 128}}, SegmentSum},
      {"histogram_of_ten", kFloat32, {{10}, {1 << 20}, {1 << 20}}, SegmentSum},
      {"histogram_of_counts", kInt32, {{256}, {1 << 20}, {1 << 20}}, SegmentSum},
      {"top_k",
       kFloat32,
       {{8, 50000}},
       [](const Values& x) { return Gather(x[0], Largest(x[0], 50), 1, 1); }},
      {"sort", kFloat32, {{64, 4096}}, [](const Values& x) { return ArgSort(x[0], 1); }}};
  return kKinds;
}

}  // namespace frit
