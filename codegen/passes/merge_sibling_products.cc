#include "codegen/passes/merge_sibling_products.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"
#include "codegen/passes/stacking.h"

namespace frit::ir {
namespace {

// Up to this many rows, a product waits for its matrix rather than for arithmetic.
constexpr int64_t kMostShortRows = 32;
// A smaller matrix stays in L1 from one product to the next.
constexpr int64_t kLeastSharedElements = 1 << 10;

constexpr int64_t kTileColumns = 16;
constexpr int64_t kLeastJoinedDepth = 64;

using Family = std::vector<const Instruction*>;
// Builds one product for a family, and returns each member's part of it.
using Merge = absl::FunctionRef<std::vector<Value>(Rebuilder&, const Family&)>;

bool MergeFamilies(Function& function, std::vector<Family> families, Merge merge) {
  std::erase_if(families, [](const Family& family) { return family.size() < 2; });
  if (families.empty()) return false;
  std::vector<Family*> family_of(function.size());
  for (Family& family : families) {
    for (const Instruction* member : family) family_of[member->id] = &family;
  }
  Rebuilder rebuilder(function);
  rebuilder.Visit([&](const Instruction& op) {
    Family* family = family_of[op.id];
    if (family == nullptr) return Value();
    // Another family's operands may have needed some members early.
    std::erase_if(*family, [&](const Instruction* member) { return rebuilder.Has(*member); });
    if (family->size() < 2) return Value();
    const std::vector<Value> parts = merge(rebuilder, *family);
    for (size_t i = 1; i < parts.size(); ++i) rebuilder.Replace(*(*family)[i], parts[i]);
    return parts[0];
  });
  std::move(rebuilder).Finish();
  return true;
}

int LargerOperand(const Instruction& dot) {
  return dot.operand(0).type.size() > dot.operand(1).type.size() ? 0 : 1;
}

bool IsShortProduct(const Instruction& op) {
  if (op.opcode != Opcode::kDot || !IsContraction(op)) return false;
  const Extent shared = op.operand(LargerOperand(op)).type.size();
  return shared >= kLeastSharedElements &&
         op.type.size() <= kMostShortRows * shared / TermCount(op);
}

// Two bounds on the products that a value may depend on, each of constant size.
struct Ancestry {
  int last_product = -1;
  uint64_t matrices = 0;  // A bit for each shared matrix. Those beyond 64 share bits.

  void Inherit(const Ancestry& other) {
    last_product = std::max(last_product, other.last_product);
    matrices |= other.matrices;
  }
};

std::vector<Family> FindShortFamilies(const Function& function) {
  struct Siblings {
    size_t family;
    uint64_t bit;
  };
  const std::vector<bool> stable = FindStableValues(function);
  std::vector<Family> families;
  absl::flat_hash_map<std::tuple<int, int, Shape, Shape, Dims, Dims>, Siblings> open;
  std::vector<Ancestry> ancestry(function.size());
  for (const Instruction* op : function.instructions()) {
    for (const Instruction* operand : op->operands) ancestry[op->id].Inherit(ancestry[operand->id]);
    if (stable[op->id] || !IsShortProduct(*op)) continue;
    const int side = LargerOperand(*op);
    const Instruction& own = op->operand(1 - side);
    const auto& dot = op->attrs<DotAttrs>();
    const auto [entry, is_new] = open.try_emplace(
        std::tuple(op->operand(side).id, side, own.type.shape, op->type.shape, dot.lhs, dot.rhs),
        Siblings{0, uint64_t{1} << (open.size() % 64)});
    auto& [family, bit] = entry->second;
    const Ancestry& before = ancestry[own.id];
    if (is_new ||
        ((before.matrices & bit) != 0 && before.last_product >= families[family][0]->id)) {
      family = families.size();
      families.emplace_back();
    }
    families[family].push_back(op);
    ancestry[op->id].Inherit({op->id, bit});
  }
  return families;
}

std::vector<Value> StackFamily(Rebuilder& rebuilder, const Family& family) {
  const Instruction& first = *family[0];
  const int side = LargerOperand(first);
  std::vector<Value> values;
  values.reserve(family.size());
  for (const Instruction* member : family) values.push_back(rebuilder[member->operand(1 - side)]);

  // Label 0 is the member, so every other label moves up by one.
  std::array labels = {first.attrs<DotAttrs>().lhs, first.attrs<DotAttrs>().rhs};
  for (Dims& of_operand : labels) {
    for (int64_t& label : of_operand) ++label;
  }
  labels[1 - side].insert(labels[1 - side].begin(), 0);
  const Value all = Dot(Stack(values), rebuilder[first.operand(side)], labels[1 - side],
                        labels[side], first.type.rank() + 1);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = Reshape(SliceAxis(all, 0, i, 1), first.type.shape);
  }
  return values;
}

Extent Columns(const Instruction& product) { return product.type.shape.back(); }

bool IsNarrowProduct(const Instruction& op) {
  const bool is_grouped = op.opcode == Opcode::kConv && op.attrs<ConvAttrs>().groups != 1;
  return ColumnAxisOfWeights(op) && !is_grouped && Columns(op) < 2 * kTileColumns &&
         Columns(op) % kTileColumns != 0 && TermCount(op) >= kLeastJoinedDepth;
}

bool DifferOnlyInColumns(const Instruction& a, const Instruction& b) {
  return a.opcode == b.opcode && a.attributes == b.attributes &&
         std::ranges::equal(std::span(a.type.shape).first(a.type.rank() - 1),
                            std::span(b.type.shape).first(b.type.rank() - 1));
}

bool SavesTiles(const Family& family) {
  Extent columns = 0;
  Extent tiles = 0;
  for (const Instruction* member : family) {
    columns += Columns(*member);
    tiles += CeilDiv(Columns(*member), kTileColumns);
  }
  return CeilDiv(columns, kTileColumns) < tiles;
}

std::vector<Family> FindNarrowFamilies(const Function& function) {
  const std::vector<bool> stable = FindStableValues(function);
  std::vector<Family> families;
  absl::flat_hash_map<std::tuple<int, Extent>, size_t> open;
  for (const Instruction* op : function.instructions()) {
    if (stable[op->id] || !IsNarrowProduct(*op) || !stable[op->operand(1).id]) continue;
    const auto [entry, is_new] = open.try_emplace(std::tuple(op->operand(0).id, TermCount(*op)));
    if (is_new || !DifferOnlyInColumns(*op, *families[entry->second][0])) {
      entry->second = families.size();
      families.emplace_back();
    }
    families[entry->second].push_back(op);
  }
  std::erase_if(families, [](const Family& family) { return !SavesTiles(family); });
  return families;
}

std::vector<Value> JoinFamily(Rebuilder& rebuilder, const Family& family) {
  const Instruction& first = *family[0];
  std::vector<Value> values;
  values.reserve(family.size());
  for (const Instruction* member : family) values.push_back(rebuilder[member->operand(1)]);
  const int axis = *ColumnAxisOfWeights(first);
  const Value weights = Concat(values, axis);
  Type type = first.type;
  type.shape.back() = weights.dim(axis);
  const Value all = Emit(weights.function(), first.opcode, type,
                         std::array{rebuilder[first.operand(0)], weights}, first.attributes);
  Extent start = 0;
  for (size_t i = 0; i < family.size(); ++i) {
    values[i] = SliceAxis(all, type.rank() - 1, start, Columns(*family[i]));
    start += Columns(*family[i]);
  }
  return values;
}

}  // namespace

bool StackShortProducts(Function& function) {
  return MergeFamilies(function, FindShortFamilies(function), StackFamily);
}

bool JoinNarrowProducts(Function& function) {
  return MergeFamilies(function, FindNarrowFamilies(function), JoinFamily);
}

}  // namespace frit::ir
