#include "codegen/passes/merge_summed_products.h"

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/stacking.h"

namespace frit::ir {
namespace {

// Two products need no more than an epilogue.
constexpr size_t kLeastStackedProducts = 3;

using Terms = std::vector<const Instruction*>;

bool IsPrivateProduct(const Instruction& op, const std::vector<int>& uses) {
  return op.opcode == Opcode::kDot && uses[op.id] == 1;
}

bool SumsBatchOfProducts(const Instruction& op, const std::vector<int>& uses) {
  if (op.opcode != Opcode::kReduce || !IsPrivateProduct(op.operand(0), uses)) return false;
  const auto& reduce = op.attrs<ReduceAttrs>();
  const auto& dot = op.operand(0).attrs<DotAttrs>();
  return reduce.combine == Opcode::kAdd && absl::c_all_of(reduce.axes, [&](int64_t axis) {
           return absl::c_linear_search(dot.lhs, axis) && absl::c_linear_search(dot.rhs, axis);
         });
}

// The reduced axes become the first of the summed labels.
Dims SummingOver(Dims labels, const Dims& axes, int rank) {
  for (int64_t& label : labels) {
    if (label >= rank) continue;
    const auto next = absl::c_lower_bound(axes, label);
    const int64_t before = next - axes.begin();
    label =
        next != axes.end() && *next == label ? rank - std::ssize(axes) + before : label - before;
  }
  return labels;
}

bool MergeReductions(Function& function) {
  const std::vector<int> uses = CountUses(function);
  return RewriteWhere(
      function, [&](const Instruction& op) { return SumsBatchOfProducts(op, uses); },
      [](Function& out, const Instruction& old, std::span<const Value> operands) {
        const Value dot = operands[0];
        const Dims& axes = old.attrs<ReduceAttrs>().axes;
        out.SetOrigin(dot->origin);
        return Dot(dot.operand(0), dot.operand(1),
                   SummingOver(dot->attrs<DotAttrs>().lhs, axes, dot.rank()),
                   SummingOver(dot->attrs<DotAttrs>().rhs, axes, dot.rank()), old.type.rank());
      });
}

// The terms of the tree of additions that ends in `sum`, from left to right.
Terms TermsOf(const Instruction& sum, const std::vector<bool>& is_inner) {
  Terms terms;
  for (Terms pending = {sum.operands[1], sum.operands[0]}; !pending.empty();) {
    const Instruction* next = pending.back();
    pending.pop_back();
    if (is_inner[next->id]) {
      pending.insert(pending.end(), {next->operands[1], next->operands[0]});
    } else {
      terms.push_back(next);
    }
  }
  return terms;
}

// Products of one form make a group, if stacking them pays. Every other term stands alone.
std::vector<Terms> GroupTerms(const Terms& terms, const std::vector<int>& uses) {
  std::vector<Terms> groups;
  absl::flat_hash_map<std::tuple<DType, Shape, Shape, Dims, Dims>, size_t> by_form;
  for (const Instruction* term : terms) {
    size_t group = groups.size();
    if (IsPrivateProduct(*term, uses) &&
        term->operand(0).type.size() + term->operand(1).type.size() <= term->type.size()) {
      const auto& dot = term->attrs<DotAttrs>();
      const std::tuple form(term->operand(0).type.dtype, term->operand(0).type.shape,
                            term->operand(1).type.shape, dot.lhs, dot.rhs);
      group = by_form.try_emplace(form, group).first->second;
    }
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(term);
  }
  return groups;
}

Value SumOfProducts(Rebuilder& rebuilder, const Terms& products) {
  const int rank = products[0]->type.rank();
  std::array labels = {products[0]->attrs<DotAttrs>().lhs, products[0]->attrs<DotAttrs>().rhs};
  std::array<Value, 2> stacks;
  for (const int side : {0, 1}) {
    std::vector<Value> factors;
    factors.reserve(products.size());
    for (const Instruction* product : products)
      factors.push_back(rebuilder[product->operand(side)]);
    stacks[side] = Stack(factors);
    for (int64_t& label : labels[side]) label += label >= rank ? 1 : 0;
    labels[side].insert(labels[side].begin(), rank);
  }
  stacks[0].function().SetOrigin(products[0]->origin);
  return Dot(stacks[0], stacks[1], labels[0], labels[1], rank);
}

bool MergeAdditions(Function& function) {
  const std::vector<int> uses = CountUses(function);
  std::vector<bool> is_inner(function.size());
  for (const Instruction* op : function.instructions()) {
    if (op->opcode != Opcode::kAdd) continue;
    for (const Instruction* operand : op->operands) {
      is_inner[operand->id] = operand->opcode == Opcode::kAdd && uses[operand->id] == 1;
    }
  }
  absl::flat_hash_map<int, std::vector<Terms>> sums;
  for (const Instruction* op : function.instructions()) {
    if (op->opcode != Opcode::kAdd || is_inner[op->id]) continue;
    const Terms terms = TermsOf(*op, is_inner);
    if (terms.size() < kLeastStackedProducts) continue;
    std::vector<Terms> groups = GroupTerms(terms, uses);
    if (absl::c_any_of(groups, [](const Terms& g) { return g.size() >= kLeastStackedProducts; })) {
      sums[op->id] = std::move(groups);
    }
  }
  if (sums.empty()) return false;

  Rebuilder rebuilder(function);
  rebuilder.Visit([&](const Instruction& op) {
    Value sum;
    const auto found = sums.find(op.id);
    if (found == sums.end()) return sum;
    for (const Terms& group : found->second) {
      const Value term = group.size() == 1 ? rebuilder[*group[0]] : SumOfProducts(rebuilder, group);
      sum = sum ? sum + term : term;
    }
    return sum;
  });
  std::move(rebuilder).Finish();
  return true;
}

}  // namespace

bool MergeSummedProducts(Function& function) {
  const bool changed = MergeReductions(function);
  return MergeAdditions(function) || changed;
}

}  // namespace frit::ir
