#include "jit/session/call_spec.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"

namespace frit {
namespace {

using SignatureTensors = std::map<std::string, SignatureTensor>;

std::string Describe(const std::string& key, const SignatureTensor& tensor) {
  return absl::StrCat("'", key, "' (", DTypeName(tensor.dtype), tensor.shape.ToString(), ")");
}

absl::Status SelectSignature(const Model& model, const CallSpec& spec, BoundCall& call) {
  const bool names_results = !spec.fetches.empty() || !spec.targets.empty();
  call.signature_key = spec.signature.empty() ? kDefaultSignature : spec.signature;
  // Scripts may spell out the default, whatever the model.
  if (call.signature_key == kDefaultSignature && !model.signatures.contains(kDefaultSignature)) {
    if (names_results) return absl::OkStatus();
    if (model.signatures.empty()) {
      return InvalidArgument("the model has no signatures, so name the tensors to fetch or the ",
                             "nodes to run");
    }
  }
  FRIT_ASSIGN_OR_RETURN(call.signature, model.FindSignature(call.signature_key));
  return absl::OkStatus();
}

// `keys` is null without a signature, and `role` is "input" or "output".
absl::StatusOr<Feed> BindName(const Model& model, const BoundCall& call,
                              const SignatureTensors* keys, const std::string& name,
                              const char* role) {
  if (keys == nullptr) return Feed{name};
  if (const auto found = keys->find(name); found != keys->end()) {
    return Feed{found->second.tensor, found->second.dtype};
  }
  if (model.graph.FindNode(SplitTensorName(name).first) != nullptr) return Feed{name};

  NameSuggester suggester(name);
  std::vector<std::string> known;
  for (const auto& [key, tensor] : *keys) {
    suggester.Consider(key);
    known.push_back(Describe(key, tensor));
  }
  for (const Node* node : model.graph.nodes()) suggester.Consider(node->name);
  return InvalidArgument("'", name, "' is neither a tensor of the graph nor an ", role,
                         " of the signature '", call.signature_key, "', whose ", role, "s are ",
                         known.empty() ? "none" : absl::StrJoin(known, ", "), suggester.Hint());
}

void FeedDefaults(BoundCall& call) {
  std::vector<std::string> unfed;
  for (const auto& [key, input] : call.signature->inputs) {
    const auto wanted = SplitTensorName(input.tensor);
    if (std::ranges::any_of(call.request.feeds, [&](const Feed& feed) {
          return SplitTensorName(feed.tensor) == wanted;
        })) {
      continue;
    }
    if (input.default_value.valid()) {
      call.request.feeds.push_back({input.tensor, input.dtype});
      call.default_inputs.push_back(input.default_value);
    } else {
      unfed.push_back(Describe(key, input));
    }
  }
  if (unfed.empty()) return;
  call.unfed_note = absl::StrCat("; the signature '", call.signature_key, "' was not given ",
                                 absl::StrJoin(unfed, ", "));
}

}  // namespace

absl::StatusOr<BoundCall> BindCall(const Model& model, const CallSpec& spec) {
  BoundCall call;
  FRIT_RETURN_IF_ERROR(SelectSignature(model, spec, call));
  const SignatureTensors* inputs = call.signature ? &call.signature->inputs : nullptr;
  const SignatureTensors* outputs = call.signature ? &call.signature->outputs : nullptr;

  call.input_names = spec.feeds;
  for (const std::string& name : spec.feeds) {
    FRIT_ASSIGN_OR_RETURN(Feed feed, BindName(model, call, inputs, name, "input"));
    call.request.feeds.push_back(std::move(feed));
  }
  if (inputs != nullptr) FeedDefaults(call);

  call.output_names = spec.fetches;
  if (spec.fetches.empty() && spec.targets.empty()) {
    for (const auto& [key, output] : *outputs) call.output_names.push_back(key);
  }
  for (const std::string& name : call.output_names) {
    FRIT_ASSIGN_OR_RETURN(Feed fetch, BindName(model, call, outputs, name, "output"));
    call.request.fetches.push_back(std::move(fetch.tensor));
  }
  call.request.targets = spec.targets;
  return call;
}

}  // namespace frit
