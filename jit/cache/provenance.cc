#include "jit/cache/provenance.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "jit/cache/format/kernel_source.h"
#include "jit/cache/format/key.h"
#include "runtime/formats/bytes.h"

namespace frit {
namespace {

std::string DigestStructure(const Graph& body) {
  std::string structure;
  for (const Node* node : body.nodes()) {
    structure += node->op;
    AppendVarint(structure, node->inputs.size());
    for (const Output& input : node->inputs) AppendVarint(structure, input.node->id);
  }
  return std::string(ShortKey(Digest({structure})));
}

}  // namespace

Provenance::Provenance(const std::string& cluster_name, const Graph& body,
                       const Signature& signature, const Target& target, const Flags& flags)
    : common_{{.compiler = CompilerIdentity(),
               .target = target.processor,
               .model = flags.model_name.empty() ? program_invocation_name : flags.model_name,
               .cluster = cluster_name,
               .structure = DigestStructure(body),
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

std::string DescribeSteps(const Plan& plan, int kernel) {
  std::string lines;
  absl::flat_hash_set<absl::string_view> seen;
  for (const Wave& wave : plan.waves) {
    for (const PlanStep& step : wave) {
      if (step.kernel != kernel || !seen.insert(step.origin).second) continue;
      absl::StrAppend(&lines, step.origin, "\n");
    }
  }
  return lines;
}

std::string SummarizeOps(absl::string_view lines) {
  std::map<absl::string_view, int> counts;
  for (absl::string_view line : absl::StrSplit(lines, '\n')) {
    const size_t start = line.rfind("' (");
    if (start == absl::string_view::npos || !absl::ConsumeSuffix(&line, ")")) continue;
    ++counts[line.substr(start + 3)];
  }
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

}  // namespace frit
