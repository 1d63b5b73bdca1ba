#include "codegen/from_stablehlo/lowering/lowering.h"

#include "absl/cleanup/cleanup.h"
#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/lowering/op_context.h"
#include "runtime/base/limits.h"

namespace frit::stablehlo {
namespace {

// An error that names its op already.
class BlamedError : public TypeError {
 public:
  using TypeError::TypeError;
};

template <typename T>
auto SetForScope(T& variable, T value) {
  return absl::Cleanup([&variable, old = std::exchange(variable, value)] { variable = old; });
}

// They say where a value lies, which on one device is nothing. Their types may be MLIR's own.
bool IsPlacement(const Operation& op) {
  return op.dialect != Dialect::kVhlo && op.operands.size() == op.results.size() &&
         (op.name == "sharding_constraint" || op.name == "unrealized_conversion_cast");
}

ArrayType TypeOf(const Artifact& artifact, const Frame& frame, int value) {
  return artifact.tables.TypeAt(frame.definition.value_types[value]);
}

Arrays Gathered(const Frame& frame, std::span<const int> values) {
  Arrays arrays;
  arrays.reserve(values.size());
  for (const int value : values) arrays.push_back(frame.values[value]);
  return arrays;
}

bool IsMissing(const Array& array) { return !array.real; }

}  // namespace

Arrays Lowering::Call(absl::string_view function, const Arrays& arguments) {
  const Definition& definition = artifact_.Find(function);
  steps_ += std::ssize(definition.value_types) / 64;
  Frame frame{definition, Arrays(definition.value_types.size())};
  return Run(frame, definition.body(), arguments);
}

Arrays Lowering::CallWhole(absl::string_view function, const Arrays& arguments) {
  const auto whole = SetForScope(is_whole_, true);
  return Call(function, arguments);
}

Arrays Lowering::Map(Frame& frame, const Body& body, const Arrays& arguments) {
  const auto whole = SetForScope(is_whole_, true);
  const auto mapping = SetForScope(is_mapping_, true);
  return Run(frame, body, arguments);
}

Arrays Lowering::Run(Frame& frame, const Body& body, const Arrays& arguments) {
  const auto deeper = SetForScope(depth_, depth_ + 1);
  if (depth_ > CurrentLimits().call_depth) {
    RequireWithin(OverLimit(&Limits::call_depth, "calls and regions are nested too deeply"));
  }
  Require(arguments.size() == body.arguments.size(), "a region takes ", body.arguments.size(),
          " values, and is given ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) frame.values[body.arguments[i]] = arguments[i];
  const Operation& last = body.ops.back();
  Require(last.name == "return_v1", "a region ends with ", last.name);
  for (const Operation& op : std::span(body.ops).first(body.ops.size() - 1)) {
    LowerOrDecline(frame, op);
  }
  Arrays results = Gathered(frame, last.operands);
  if (depth_ > 1 && std::ranges::any_of(results, IsMissing)) {
    Decline("it gives a value of a type that Frit lacks");
  }
  return results;
}

void Lowering::LowerOrDecline(Frame& frame, const Operation& op) {
  if (++steps_ + function_.size() > CurrentLimits().nodes) {
    RequireWithin(OverLimit(&Limits::nodes, "with its calls inlined it has too many ops"));
  }
  if (is_whole_) return Lower(frame, op);
  const Function::Mark start = function_.mark();
  const OriginRef origin = OriginOf(op);
  // What the op around this one writes after its regions is its own again.
  const absl::Cleanup restore = [this, outer = std::exchange(origin_, origin)] {
    function_.SetOrigin(origin_ = outer);
  };
  function_.SetOrigin(origin);
  try {
    return Lower(frame, op);
  } catch (const BlamedError&) {
    throw;
  } catch (const TypeError& error) {
    if (error.code() != absl::StatusCode::kUnimplemented) {
      throw BlamedError(absl::StrCat(origin->ToString(), ": ", error.what()), error.code());
    }
    if (declined_ops_.insert(&op).second) declined_.push_back({*origin, error.what()});
  }
  function_.RollBack(start);
  for (const int result : op.results) {
    try {
      frame.values[result] = ZerosOf(function_, TypeOf(artifact_, frame, result)).Each(Copy);
    } catch (const TypeError&) {
      frame.values[result] = {};
    }
  }
}

void Lowering::Lower(Frame& frame, const Operation& op) {
  Arrays values = Gathered(frame, op.operands);
  if (!IsPlacement(op)) {
    const OpRule* rule = op.dialect == Dialect::kVhlo ? table_.Find(op.name) : nullptr;
    if (rule == nullptr) Decline("Frit lacks the op ", op.name);
    if (is_mapping_ && !rule->is_mappable) Decline("its region holds ", op.name);
    if (std::ranges::any_of(values, IsMissing)) {
      Decline("it takes a value of a type that Frit lacks");
    }
    values = Apply(*rule, frame, op, std::move(values));
  }
  for (size_t i = 0; i < values.size(); ++i) frame.values[op.results[i]] = values[i];
}

Arrays Lowering::Apply(const OpRule& rule, Frame& frame, const Operation& op, Arrays inputs) {
  OpContext context(*this, frame, op, rule, std::move(inputs));
  const std::span<const ArrayType> types = context.result_types();
  if (is_mapping_ && !std::ranges::all_of(types, [](auto& type) { return type.rank() == 0; })) {
    Decline("its region works on more than scalars");
  }
  Arrays results = context.Lower();
  Require(results.size() == types.size(), "it gives ", results.size(), " values, and declares ",
          types.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const ArrayType actual{results[i].dtype(), is_mapping_ ? Dims() : Dims(results[i].shape())};
    if (actual == types[i]) continue;
    throw TypeError(
        absl::StrCat("it gives ", actual.ToString(), ", and declares ", types[i].ToString()));
  }
  return results;
}

const OriginRef& Lowering::OriginOf(const Operation& op) {
  OriginRef& origin = origins_[&op];
  if (origin == nullptr) {
    const absl::string_view kind = op.name.substr(0, op.name.rfind("_v"));
    const absl::string_view name = Attribute(artifact_.tables, op.location).LocationName();
    origin = std::make_shared<Origin>(std::string(name.empty() ? kind : name), std::string(kind));
  }
  return origin;
}

Array Lowering::ConstantOf(Attribute attribute) {
  const bool is_new = !constants_.contains(attribute.index());
  if (is_new) constants_[attribute.index()] = attribute.Array();
  const auto& [type, value] = constants_[attribute.index()];
  if (is_new && value.size() > kSmallConstantElements) large_constants_.push_back(value);
  const Type stored = StoredType({type.dtype, value.shape()});
  const Value elements = Constant(function_, Tensor(stored.dtype, stored.shape, value.buffer()));
  return FromStored(elements, type.dtype).Each([&, &shape = type.shape](Value part) {
    return BroadcastTo(part, shape);
  });
}

}  // namespace frit::stablehlo
