#include "jit/cache_tools/differences.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace frit::cache_tools {
namespace {

using Text = absl::string_view;
using Differences = std::vector<Difference>;
using Halves = std::pair<Text, Text>;

std::vector<Text> Lines(Text text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }
Halves SplitAt(Text text, Text separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

// Of lines such as "name: value".
std::map<Text, Text> Settings(Text text) {
  std::map<Text, Text> settings;
  for (const Text line : Lines(text)) settings.insert(SplitAt(line, ": "));
  return settings;
}

std::string Change(Text subject, Text before, Text after) {
  return absl::StrCat(subject, " was ", before.empty() ? "empty" : before, ", and is ",
                      after.empty() ? "empty" : after);
}

std::string FeatureChanges(Text before, Text after) {
  const auto present = [](Text features) {
    std::set<Text> names;
    for (const Text feature : absl::StrSplit(features, ',')) {
      if (absl::StartsWith(feature, "+")) names.insert(feature.substr(1));
    }
    return names;
  };
  const auto only_in = [&](Text these, Text others) {
    std::vector<Text> names;
    std::ranges::set_difference(present(these), present(others), std::back_inserter(names));
    return names.empty() ? "none" : absl::StrJoin(names, " ");
  };
  return absl::StrCat("features gained: ", only_in(after, before),
                      "; lost: ", only_in(before, after));
}

void CompareMachines(Text earlier, Text later, Differences& found) {
  std::map<Text, Text> before = Settings(earlier);
  std::map<Text, Text> after = Settings(later);
  // The processor implies the rest.
  for (const Text name : {"processor", "triple", "features", "l1_bytes", "l2_bytes"}) {
    if (before[name] == after[name]) continue;
    return found.push_back({"cpu", name == "features" ? FeatureChanges(before[name], after[name])
                                                      : Change(name, before[name], after[name])});
  }
}

void CompareFlags(Text earlier, Text later, Differences& found) {
  const std::map<Text, Text> before = Settings(earlier);
  for (const auto& [name, value] : Settings(later)) {
    const auto old = before.find(name);
    if (old != before.end() && old->second != value)
      found.push_back({"flag", Change(name, old->second, value)});
  }
}

// A variable's name is no part of a key.
std::string WithoutName(Text argument) {
  const size_t start = argument.find(" '");
  if (start == Text::npos) return std::string(argument);
  return absl::StrCat(argument.substr(0, start), argument.substr(argument.rfind('\'') + 1));
}

// The lines are as SignatureToString writes them.
void CompareSignatures(Text earlier, Text later, Differences& found) {
  const std::vector<Text> before = Lines(earlier);
  const std::vector<Text> after = Lines(later);
  if (before.size() != after.size()) {
    return found.push_back(
        {"argument", Change("the number of arguments", absl::StrCat(before.size()),
                            absl::StrCat(after.size()))});
  }
  for (size_t i = 0; i < after.size(); ++i) {
    if (WithoutName(before[i]) == WithoutName(after[i])) continue;
    const Text was = SplitAt(before[i], ": ").second;
    const Text is = SplitAt(after[i], ": ").second;
    const char* what =
        absl::StartsWith(SplitAt(is, " ").second, "constant") ? "constant" : "argument";
    if (SplitAt(was, " ").first != SplitAt(is, " ").first) what = "shape";
    found.push_back({what, Change(absl::StrCat("argument ", i), was, is)});
  }
}

// Adds the first instruction that differs. Comments hold the names of nodes.
void CompareIr(Text earlier, Text later, Differences& found) {
  const auto instruction = [](Text line) {
    return absl::StripAsciiWhitespace(SplitAt(line, "  // ").first);
  };
  const std::vector<Text> before = Lines(earlier);
  const std::vector<Text> after = Lines(later);
  const auto [was, is] = std::ranges::mismatch(before, after, {}, instruction, instruction);
  if (was == before.end() || is == after.end()) return;
  std::string node(SplitAt(*is, "  // ").second);
  std::erase(node, '\\');
  const bool is_constant = absl::StrContains(instruction(*was), "= constant ") &&
                           absl::StrContains(instruction(*is), "= constant ");
  found.push_back(
      {is_constant ? "constant" : "graph",
       Change(node.empty() ? "an instruction" : node, absl::StrCat("`", instruction(*was), "`"),
              absl::StrCat("`", instruction(*is), "`"))});
}

}  // namespace

std::vector<Difference> FindDifferences(const CacheEntry& earlier, const CacheEntry& later) {
  Differences found;
  CompareSignatures(earlier.section(kSignatureSection), later.section(kSignatureSection), found);
  if (earlier.label.compiler != later.label.compiler) {
    found.push_back(
        {"version", Change("the compiler", earlier.label.compiler, later.label.compiler)});
  }
  // Either of those would change the IR too.
  const bool is_plan = later.label.kind == kPlanEntry;
  if (found.empty() && is_plan)
    CompareIr(earlier.section(kIrSection), later.section(kIrSection), found);
  CompareMachines(earlier.section(kMachineSection), later.section(kMachineSection), found);
  CompareFlags(earlier.section(kFlagsSection), later.section(kFlagsSection), found);
  if (found.empty() && is_plan) {
    found.push_back(earlier.label.structure == later.label.structure
                        ? Difference{"constant", "the contents of a constant of over 16 elements"}
                        : Difference{"graph", "it has other nodes that compute the same"});
  }
  return found;
}

}  // namespace frit::cache_tools
