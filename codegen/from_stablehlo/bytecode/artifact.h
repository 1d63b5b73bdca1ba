#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "codegen/from_stablehlo/bytecode/attribute.h"

// A StableHLO module, as read from its portable bytecode. Values are numbered within a function.
namespace frit::stablehlo {

struct Operation;

// A region of one block. It may use any value from before its op.
struct Body {
  std::vector<int> arguments;
  std::vector<Operation> ops;  // The last is its `return`.
};

struct Operation {
  Dialect dialect = Dialect::kOther;
  absl::string_view name;  // Without its dialect, and with its version: "add_v1".
  uint64_t location = 0;
  absl::string_view properties;  // Each attribute's number, in the order of their names.
  std::vector<int> operands;
  std::vector<int> results;
  std::vector<Body> regions;
};

struct Definition {
  Operation op;
  std::vector<uint64_t> value_types;

  const Body& body() const { return op.regions[0]; }
};

struct Artifact {
  struct Input {
    ArrayType type;
    bool is_donated = false;
    int result = -1;  // Which of its type is to take its memory, if any.
  };

  // These throw TypeError.
  const Definition& Find(absl::string_view function) const;
  Attribute PropertyOf(const Operation& op, int position) const;
  std::vector<Input> Inputs() const;
  std::vector<ArrayType> Outputs() const;

  std::string bytes;
  std::string name;
  Tables tables;
  absl::flat_hash_map<absl::string_view, Definition> functions;
};

bool IsBytecode(absl::string_view bytes);

// Checks the structure, within CurrentLimits. What the ops mean is for the lowering to check.
absl::StatusOr<std::unique_ptr<const Artifact>> ReadArtifact(std::string bytes);

}  // namespace frit::stablehlo
