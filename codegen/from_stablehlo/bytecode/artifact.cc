#include "codegen/from_stablehlo/bytecode/artifact.h"

namespace frit::stablehlo {

const Definition& Artifact::Find(absl::string_view function) const {
  const auto found = functions.find(function);
  Require(found != functions.end(), "the module has no function '", function, "'");
  return found->second;
}

Attribute Artifact::PropertyOf(const Operation& op, int position) const {
  Cursor cursor(op.properties);
  for (int i = 0; i < position; ++i) cursor.Number();
  return {tables, cursor.Number()};
}

std::vector<Artifact::Input> Artifact::Inputs() const {
  const Definition& main = Find("main");
  const std::vector<ArrayType> outputs = Outputs();
  const std::vector<Attribute> attributes = PropertyOf(main.op, 0).List();
  std::vector<bool> is_taken(outputs.size());
  std::vector<Input> inputs;
  for (const int argument : main.body().arguments) {
    const size_t number = inputs.size();
    Input& input = inputs.emplace_back(Input{tables.TypeAt(main.value_types[argument])});
    if (number >= attributes.size()) continue;
    const std::optional<Attribute> donor = attributes[number].Find("jax.buffer_donor");
    const std::optional<Attribute> alias = attributes[number].Find("tf.aliasing_output");
    input.is_donated = alias || (donor && donor->Bool());
    if (!alias) continue;
    const int64_t result = alias->Integer();
    if (At(outputs, result, "result") != input.type) continue;
    Require(!is_taken[result], "two arguments are donated to result ", result);
    is_taken[result] = true;
    input.result = static_cast<int>(result);
  }
  return inputs;
}

std::vector<ArrayType> Artifact::Outputs() const {
  const Definition& main = Find("main");
  std::vector<ArrayType> outputs;
  for (const int result : main.body().ops.back().operands) {
    outputs.push_back(tables.TypeAt(main.value_types[result]));
  }
  return outputs;
}

}  // namespace frit::stablehlo
