#include "jit/launch/body_source.h"

#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "jit/engine/entries/codec.h"
#include "runtime/formats/attr_proto.h"
#include "runtime/functions/function_library.h"

namespace frit {
namespace {

class SourceWriter {
 public:
  explicit SourceWriter(const FunctionLibrary* library) : library_(library) {}

  PieceSource Write(const Graph& body) && {
    text_.Put(body.size());
    for (const Node* node : body.nodes()) {
      source_.origins.push_back(std::make_shared<const Origin>(node->name, node->op));
      text_.Put(std::tuple(node->op, node->inputs.size(), node->control_inputs.size()));
      for (const Output& input : node->inputs) text_.Put(std::pair(input.node->id, input.index));
      for (const Node* control : node->control_inputs) text_.Put(control->id);
      PutAttrs(node->attrs);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): each may add those that it calls.
    for (size_t i = 0; i < called_.size(); ++i) PutFunction(*called_[i]);
    source_.text = std::move(text_).Finish();
    return std::move(source_);
  }

 private:
  void PutAttrs(const AttrMap& attrs) {
    text_.Put(attrs.size());
    for (const auto& [name, value] : attrs) {
      text_.Put(name);
      text_.Put(value.index());
      PutAttr(value);
    }
  }

  void PutAttr(const AttrValue& value) {
    const auto* tensor = std::get_if<Tensor>(&value);
    const bool is_constant = tensor != nullptr && IsPlain(tensor->dtype());
    text_.Put(is_constant);
    if (is_constant) return source_.constants.push_back(*tensor);
    if (const auto* function = std::get_if<FunctionRef>(&value)) return PutCall(*function);
    if (const auto* functions = std::get_if<std::vector<FunctionRef>>(&value)) {
      text_.Put(functions->size());
      for (const FunctionRef& function : *functions) PutCall(function);
      return;
    }
    encoded_.Clear();
    EncodeAttr(value, encoded_);
    text_.Put(encoded_.SerializeAsString());
  }

  // Puts the order in which a function was first met, or else the name, which may be an op's.
  void PutName(const std::string& name) {
    const FunctionDef* function = library_ != nullptr ? library_->Find(name) : nullptr;
    text_.Put(function != nullptr);
    if (function == nullptr) return text_.Put(name);
    const auto [position, is_new] = positions_.try_emplace(function, called_.size());
    if (is_new) called_.push_back(function);
    text_.Put(position->second);
  }

  void PutCall(const FunctionRef& function) {
    PutName(function.name);
    PutAttrs(function.attrs != nullptr ? *function.attrs : AttrMap());
  }

  void PutFunction(const FunctionDef& function) {
    text_.Put(std::tie(function.inputs, function.outputs, function.is_stateful, function.returns,
                       function.control_returns));
    PutAttrs(function.attr_defaults);
    PutAttrs(function.attrs);
    text_.Put(function.nodes.size());
    for (const FunctionNode& node : function.nodes) {
      text_.Put(std::tie(node.name, node.inputs));
      PutName(node.op);
      PutAttrs(node.attrs);
    }
  }

  const FunctionLibrary* library_;
  PieceSource source_;
  Encoder text_;
  wire::AttrValue encoded_;
  std::vector<const FunctionDef*> called_;
  absl::flat_hash_map<const FunctionDef*, size_t> positions_;
};

}  // namespace

PieceSource SourceOf(const Graph& body) { return SourceWriter(body.library.get()).Write(body); }

}  // namespace frit
