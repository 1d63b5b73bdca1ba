#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "codegen/ir/signature.h"
#include "codegen/plan/program.h"
#include "codegen/target/target.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/options/flags.h"

namespace frit {

// Where the entries of one compilation came from, for `frit cache`. None of it is part of a key.
class Provenance {
 public:
  // `structure` is as FrontEnd gives it.
  Provenance(const std::string& cluster_name, const std::string& structure,
             const Signature& signature, const Target& target, const Flags& flags);

  // The label, and the sections that all kinds of entry have.
  CacheEntry NewEntry(const char* kind, std::string key, int64_t compile_ns) const;

 private:
  CacheEntry common_;
};

// Makes a plan's entry show the module that it was made from, with its nodes and their ops.
void DescribeModule(const ir::Module& module, CacheEntry& entry);

// Makes the entry of one of a program's kernels say which steps run it, and their ops.
void DescribeSteps(const Program& program, int kernel, CacheEntry& entry);

}  // namespace frit
