#include "codegen/ir/inline.h"

#include "codegen/ir/statements.h"

namespace frit::ir {
namespace {

class Inliner {
 public:
  Inliner(Function& out, const Function& callee)
      : out_(out), callee_(callee), values_(callee.size()) {}

  std::vector<Value> Run(std::span<const Value> arguments) && {
    const Region body = callee_.Body();
    const auto fits = [](const Instruction* parameter, Value x) {
      return parameter->type == x.type();
    };
    if (!std::ranges::equal(body.arguments, arguments, fits)) {
      throw TypeError("its arguments are not of the types and shapes that it was made for");
    }
    Bind(body.arguments, arguments);
    for (const Instruction* op : body.instructions) Append(*op);
    return ValuesOf(body.results);
  }

 private:
  void Bind(std::span<const Instruction* const> old, std::span<const Value> values) {
    for (size_t i = 0; i < old.size(); ++i) values_[old[i]->id] = values[i];
  }

  std::vector<Value> ValuesOf(std::span<const Instruction* const> old) const {
    std::vector<Value> values;
    values.reserve(old.size());
    for (const Instruction* op : old) values.push_back(op == nullptr ? Value() : values_[op->id]);
    return values;
  }

  void Append(const Instruction& old) {
    if (IsGiven(old.opcode)) return;
    if (!IsStatement(old.opcode)) {
      values_[old.id] = Emit(out_, old.opcode, old.type, ValuesOf(old.operands), old.attributes);
      return;
    }
    Attributes attributes = old.attributes;
    if (auto* owned = std::get_if<RegionAttrs>(&attributes)) {
      for (Region& region : owned->regions) region = CopyOf(region);
    }
    Bind(OutputsOf(callee_, old),
         Statement(old.opcode, ValuesOf(old.operands), std::move(attributes)));
  }

  Region CopyOf(const Region& old) {
    out_.OpenRegion();
    for (const Instruction* argument : old.arguments) {
      values_[argument->id] = RegionArgument(out_, argument->type);
    }
    for (const Instruction* op : old.instructions) Append(*op);
    Region region = out_.CloseRegion();
    for (const Value result : ValuesOf(old.results)) region.results.push_back(result.get());
    for (const Value older : ValuesOf(old.replaced)) region.replaced.push_back(older.get());
    return region;
  }

  Function& out_;
  const Function& callee_;
  std::vector<Value> values_;
};

}  // namespace

std::vector<Value> Inline(Function& out, const Function& callee, std::span<const Value> arguments) {
  return Inliner(out, callee).Run(arguments);
}

}  // namespace frit::ir
