#include "codegen/ir/statements.h"

#include <algorithm>

#include "codegen/ir/opcode_rules.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

using Types = std::vector<Type>;

Types TypesOf(std::span<const Instruction* const> values) {
  Types types;
  types.reserve(values.size());
  for (const Instruction* value : values) types.push_back(value->type);
  return types;
}

template <typename... Parts>
absl::Status Needs(const Instruction& statement, const Parts&... requirement) {
  return InvalidArgument(OpcodeName(statement.opcode), " needs ", requirement...);
}

absl::StatusOr<Types> InferLoop(const Instruction& loop) {
  Types carried = TypesOf(loop.operands);
  if (carried.empty() || carried[0] != Type{DType::kBool})
    return Needs(loop, "a bool scalar first");
  if (loop.regions().size() != 1) return Needs(loop, "one region");
  const Region& body = loop.regions()[0];
  if (TypesOf(body.arguments) != carried || TypesOf(body.results) != carried) {
    return Needs(loop, "a region that takes and yields the types of its operands");
  }
  if (!body.replaced.empty()) return Needs(loop, "results that replace only its arguments");
  return carried;
}

absl::StatusOr<Types> InferBranch(const Instruction& branch) {
  const Types selector = TypesOf(branch.operands);
  if (selector != Types{{DType::kBool}} && selector != Types{{DType::kInt32}}) {
    return Needs(branch, "one bool or i32 scalar");
  }
  if (branch.regions().empty()) return Needs(branch, "a region");
  Types outputs = TypesOf(branch.regions()[0].results);
  for (const Region& region : branch.regions()) {
    if (!region.arguments.empty() || TypesOf(region.results) != outputs) {
      return Needs(branch, "regions that take nothing and yield the same types");
    }
    if (!region.replaced.empty() && region.replaced.size() != outputs.size()) {
      return Needs(branch, "to know what each result replaces, or what none does");
    }
  }
  return outputs;
}

// So many rows, as one array.
Type RowsOf(const RowType& row, const Shape& leading) {
  Type type = TypeOfRow(row);
  type.shape.insert(type.shape.begin(), leading.begin(), leading.end());
  return type;
}

struct ListSignature {
  Types operands;
  Types outputs;
};

ListSignature SignatureOf(const Instruction& op) {
  const auto& rules = op.attrs<ListRules>();
  const Type list = Type::List();
  const Type integer{DType::kInt32};
  const bool has_one_index =
      rules.count == 1 && op.operands.size() > 1 && op.operand(1).type == integer;
  const Type indices{DType::kInt32, has_one_index ? Shape() : Shape{rules.count}};
  // Reading changes a list that remembers what was read.
  const auto read = [&](const Shape& leading) {
    Types outputs = {RowsOf(rules.row, leading)};
    if (rules.writes_once) outputs.push_back(list);
    return outputs;
  };
  switch (op.opcode) {
    case Opcode::kNewList: return {{integer}, {list}};
    case Opcode::kAdopt: return {{RowsOf(rules.row, {rules.count})}, {list}};
    case Opcode::kWrite: return {{list, indices, RowsOf(rules.row, indices.shape)}, {list}};
    case Opcode::kPush: return {{list, TypeOfRow(rules.row)}, {list}};
    case Opcode::kRead: return {{list, indices}, read(indices.shape)};
    case Opcode::kPop: return {{list}, {TypeOfRow(rules.row), list}};
    case Opcode::kStack: return {{list}, read({Greatest(rules.count, 0)})};
    default: return {{list}, {integer}};
  }
}

absl::StatusOr<Types> InferListStatement(const Instruction& op) {
  ListSignature signature = SignatureOf(op);
  if (TypesOf(op.operands) != signature.operands) {
    std::string expected;
    for (const Type& type : signature.operands) absl::StrAppend(&expected, " ", type.ToString());
    return Needs(op, "the operands", expected);
  }
  for (const Type& output : signature.outputs) {
    if (output.IsList()) continue;
    if (!AcceptsDType(Opcode::kConvert, output.dtype) || !CheckedNumElements(output.shape)) {
      return Needs(op, "rows of a possible type");
    }
  }
  return std::move(signature.outputs);
}

}  // namespace

absl::StatusOr<std::vector<Type>> InferOutputs(const Instruction& statement) {
  if (statement.opcode == Opcode::kWhile) return InferLoop(statement);
  if (statement.opcode == Opcode::kBranch) return InferBranch(statement);
  return InferListStatement(statement);
}

std::span<const Instruction* const> OutputsOf(const Function& function,
                                              const Instruction& statement) {
  const auto rest = std::span(function.instructions()).subspan(statement.id + 1);
  const auto is_output = [&](const Instruction* op) {
    return op->opcode == Opcode::kResult && op->operands[0] == &statement;
  };
  return {rest.begin(), std::ranges::find_if_not(rest, is_output)};
}

bool IsOpenEnded(const Instruction& value) {
  return value.opcode == Opcode::kResult && !value.type.IsList() &&
         value.operand(0).opcode == Opcode::kStack && value.operand(0).attrs<ListRules>().count < 0;
}

RowType AsRow(const Type& type) {
  return {static_cast<int>(type.dtype), {type.shape.begin(), type.shape.end()}, type.byte_size()};
}

Type TypeOfRow(const RowType& row) {
  return {static_cast<DType>(row.dtype), Shape(row.shape.begin(), row.shape.end())};
}

Command ListCommand(const Instruction& statement) {
  constexpr int kOffset =
      static_cast<int>(Opcode::kNewList) - static_cast<int>(Command::Op::kNewList);
  static_assert(static_cast<int>(Opcode::kStack) - static_cast<int>(Command::Op::kStack) ==
                kOffset);
  return {.op = static_cast<Command::Op>(static_cast<int>(statement.opcode) - kOffset)};
}

frit::ListRules RulesIn(const ListRules& rules, std::span<const int64_t> values) {
  const auto& [row, count, max_size, grows, blank, writes_once, reads_once] = rules;
  const Dims shape = TypeOfRow(row).shape.In(values);
  return {{row.dtype, {shape.begin(), shape.end()}, row.bytes.In(values)},
          count.In(values),
          max_size.In(values),
          grows,
          blank,
          writes_once,
          reads_once};
}

}  // namespace frit::ir
