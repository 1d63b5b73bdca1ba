#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/blueprint.h"
#include "jit/cache/format/entry.h"
#include "jit/cache/signature.h"
#include "jit/flags/flags.h"
#include "runtime/graph/graph.h"

namespace frit {

// Where the entries of one compilation came from, for `frit cache`. None of it is part of a key.
class Provenance {
 public:
  Provenance(const std::string& cluster_name, const Graph& body, const Signature& signature,
             const Target& target, const Flags& flags);

  // The label, and the sections that all kinds of entry have.
  CacheEntry NewEntry(const char* kind, std::string key, int64_t compile_ns) const;

 private:
  CacheEntry common_;
};

// A kernel's steps as PlanStep::origin describes them, a line for each, without repeats.
std::string DescribeSteps(const Plan& plan, int kernel);

// The ops that lines such as "... node 'x' (Relu)" name, commonest first: "Conv2D*3 Relu".
std::string SummarizeOps(absl::string_view lines);

}  // namespace frit
