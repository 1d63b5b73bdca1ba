#include "codegen/from_tensorflow/lowering/lowering_order.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

// Larger ones are weights, which seldom repeat.
constexpr int64_t kMaxComparedBytes = 256;

template <typename T>
  requires std::is_scalar_v<T>
bool Spell(const T& value, std::string& key) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
  return true;
}

template <typename T>
bool SpellAll(const T& values, std::string& key) {
  Spell(values.size(), key);
  for (const typename T::value_type value : values) Spell(value, key);
  return true;
}

// Appends bytes that only an equal value gives. Returns false for kinds that are not compared.
bool SpellAttr(const AttrValue& attr, std::string& key) {
  Spell(attr.index(), key);
  const auto spell = [&]<typename T>(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      return Spell(value, key);
    } else if constexpr (requires { requires std::is_scalar_v<typename T::value_type>; }) {
      return SpellAll(value, key);
    } else if constexpr (std::is_same_v<T, Tensor>) {
      return IsPlain(value.dtype()) && value.byte_size() <= kMaxComparedBytes &&
             Spell(value.dtype(), key) && SpellAll(value.shape(), key) &&
             SpellAll(absl::string_view(static_cast<const char*>(value.data()), value.byte_size()),
                      key);
    } else {
      return false;
    }
  };
  return std::visit(spell, static_cast<const AttrValue::variant&>(attr));
}

bool IsPureArithmetic(const Node& node) {
  const auto is_plain = [](const Output& input) {
    return IsPlain(input.node->output_types[input.index]);
  };
  return node.def != nullptr && !node.def->is_stateful && node.def->lowering != nullptr &&
         std::ranges::all_of(node.output_types, IsPlain) &&
         std::ranges::all_of(node.inputs, is_plain);
}

// Equal for steps that are sure to lower alike.
std::optional<std::string> KeyOf(const LoweringOrder::Step& step) {
  const Node& node = *step.node;
  if (!IsPureArithmetic(node)) return std::nullopt;
  std::string key;
  SpellAll(node.op, key);
  SpellAll(step.inputs, key);
  for (const AttrDef& declared : node.def->attrs) {
    const auto attr = node.attrs.find(declared.name);
    if (attr == node.attrs.end() || !SpellAttr(attr->second, key)) return std::nullopt;
  }
  return key;
}

}  // namespace

LoweringOrder::LoweringOrder(std::span<Node* const> order) {
  std::vector<int> first_outputs(order.size());
  absl::flat_hash_map<std::string, int> earlier;
  for (const Node* node : order) {
    Step step{.node = node, .first_output = output_count_};
    for (const Output& from : node->inputs) {
      step.inputs.push_back(first_outputs[from.node->id] + from.index);
    }
    first_outputs[node->id] = output_count_;
    if (node->op == kRetvalOp) {
      ++result_count_;
    } else if (std::optional<std::string> key = KeyOf(step)) {
      const auto [first, is_new] = earlier.try_emplace(*std::move(key), output_count_);
      first_outputs[node->id] = first->second;
      if (!is_new) continue;
    }
    step.origin = std::make_shared<const Origin>(Origin{node->name, node->op});
    output_count_ += static_cast<int>(node->output_types.size());
    steps_.push_back(std::move(step));
  }
}

absl::StatusOr<LoweringOrder> LoweringOrder::Of(const Graph& graph) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> nodes, graph.TopologicalOrder());
  // A check that needs no loop must not wait for one, which may never end.
  std::vector<bool> follows_loop(graph.size());
  std::vector<Node*> order;
  std::vector<Node*> later;
  for (Node* node : nodes) {
    bool follows = node->op.ends_with("While");
    ForEachSource(*node, [&](const Node& source) { follows |= follows_loop[source.id]; });
    follows_loop[node->id] = follows;
    (follows ? later : order).push_back(node);
  }
  order.insert(order.end(), later.begin(), later.end());
  return LoweringOrder(order);
}

}  // namespace frit
