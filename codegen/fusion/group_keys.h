#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/kernel/kernel_builder.h"

namespace frit {

// Names groups of units by their structure. Two groups with one key give the same kernel on other
// buffers, so a merge that was tried in one layer of a model need not be tried in the next.
class GroupKeys {
 public:
  using Key = std::vector<int>;

  // `recomputed` flags instructions by id, and must outlive this.
  explicit GroupKeys(const std::vector<bool>& recomputed);

  // For the arguments of BuildKernel. The key lasts until the next call.
  const Key& KeyOf(std::span<const Unit> members, std::span<const Unit> sinks);
  // The values that the last key mentions. Those of equal keys correspond in order.
  const std::vector<const ir::Instruction*>& values() const { return numbered_; }

 private:
  // Instructions of one form have the same opcode, type and attributes.
  struct SameForm {
    size_t operator()(const ir::Instruction* instruction) const;
    bool operator()(const ir::Instruction* a, const ir::Instruction* b) const;
  };

  int FormOf(const ir::Instruction& instruction);
  // Numbers values in the order that the key first mentions them.
  int NumberOf(const ir::Instruction& value);

  const std::vector<bool>& recomputed_;
  absl::flat_hash_map<const ir::Instruction*, int, SameForm, SameForm> forms_;
  std::vector<int> form_by_id_;
  std::vector<int> number_by_id_;
  std::vector<const ir::Instruction*> numbered_;
  Key key_;
};

}  // namespace frit
