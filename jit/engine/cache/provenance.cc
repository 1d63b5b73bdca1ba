#include "jit/engine/cache/provenance.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "codegen/ir/text.h"
#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/entries/key.h"

namespace frit {
namespace {

// The ops of some origins, commonest first: "Conv2D*3 Relu".
std::string SummarizeOps(std::span<const OriginRef> origins) {
  std::map<absl::string_view, int> counts;
  for (const OriginRef& origin : origins) ++counts[origin->op];
  if (counts.size() > 1) counts.erase("Const");
  std::vector<std::pair<int, absl::string_view>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [op, count] : counts) ranked.emplace_back(-count, op);
  std::ranges::sort(ranked);

  constexpr size_t kMaxOps = 32;
  std::string summary;
  for (size_t i = 0; i < std::min(ranked.size(), kMaxOps); ++i) {
    absl::StrAppend(&summary, i == 0 ? "" : " ", ranked[i].second);
    if (ranked[i].first < -1) absl::StrAppend(&summary, "*", -ranked[i].first);
  }
  return summary;
}

}  // namespace

Provenance::Provenance(const std::string& cluster_name, const std::string& structure,
                       const Signature& signature, const Target& target, const Flags& flags)
    : common_{{.compiler = CompilerIdentity(),
               .target = target.processor,
               .model = flags.model_name.empty() ? program_invocation_name : flags.model_name,
               .cluster = cluster_name,
               .structure = std::string(ShortKey(Digest({structure}))),
               .created_ns = NanosecondsSince1970()},
              {{kSignatureSection, SignatureToString(signature)},
               {kMachineSection, DescribeMachine(target)},
               {kFlagsSection, DescribeFlagsThatChangePlans(flags)}}} {}

CacheEntry Provenance::NewEntry(const char* kind, std::string key, int64_t compile_ns) const {
  CacheEntry entry = common_;
  entry.label.kind = kind;
  entry.label.key = std::move(key);
  entry.label.compile_ns = compile_ns;
  return entry;
}

void DescribeSteps(const Program& program, int kernel, CacheEntry& entry) {
  absl::flat_hash_set<std::string> seen;
  std::vector<OriginRef> origins;
  for (const Plan& plan : program.script.plans) {
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) {
        if (step.kernel != kernel) continue;
        const auto [line, is_new] = seen.insert(program.Describe(step));
        if (!is_new) continue;
        absl::StrAppend(&entry.sections[kNodesSection], *line, "\n");
        if (step.origin >= 0) origins.push_back(program.origins[step.origin]);
      }
    }
  }
  entry.label.ops = SummarizeOps(origins);
}

void DescribeModule(const ir::Module& module, CacheEntry& entry) {
  absl::flat_hash_set<const Origin*> seen{nullptr};
  std::vector<OriginRef> origins;
  for (const ir::Instruction* instruction : module.function.instructions()) {
    if (seen.insert(instruction->origin.get()).second) origins.push_back(instruction->origin);
  }
  std::string& nodes = entry.sections[kNodesSection];
  for (const OriginRef& origin : origins) absl::StrAppend(&nodes, origin->ToString(), "\n");
  entry.label.ops = SummarizeOps(origins);
  entry.sections[kIrSection] = Print(module, {.max_constant_elements = 16, .origins = true});
}

}  // namespace frit
