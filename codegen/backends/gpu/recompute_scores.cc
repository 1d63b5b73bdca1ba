#include "codegen/backends/gpu/recompute_scores.h"

#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/schedule.h"
#include "codegen/backends/gpu/scores.h"
#include "codegen/fusion/unit_graph.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::gpu {
namespace {

using ir::Instruction;
using ir::Opcode;
using ir::Value;

// One attention of a training step. All of these are ids.
struct Scores {
  std::set<int> values;   // Its two products, and all that follows from them element by element.
  std::set<int> readers;  // The reductions and dots that take those.
  std::set<int> forward;  // Of those, the softmax's two and the dot with the values.
};

bool MakesScores(const Instruction& op, const Target& target) {
  return IsThinProduct(op) && UsesTensorCores(op.operand(0).type.dtype, target) &&
         op.type.size() >= 2 * Greatest(op.operand(0).type.size(), op.operand(1).type.size());
}

// Finds `scores.forward`, and tells whether the rest is a backward pass.
bool IsTrainingStep(const ir::Function& function, Scores& scores) {
  std::map<Opcode, int> first_of_kind;
  for (const int id : scores.readers) {
    const Instruction& reader = function.at(id);
    if (reader.opcode != Opcode::kDot && reader.opcode != Opcode::kReduce) return false;
    const bool is_dot = reader.opcode == Opcode::kDot;
    if (first_of_kind.emplace(is_dot ? Opcode::kDot : reader.attrs<ir::ReduceAttrs>().combine, id)
            .second)
      scores.forward.insert(id);
  }
  const auto is_dot = [&](int id) { return function.at(id).opcode == Opcode::kDot; };
  const auto is_returned = [&](const Instruction* op) { return scores.values.contains(op->id); };
  return scores.forward.size() == 3 && first_of_kind.contains(Opcode::kMax) &&
         std::ranges::count_if(scores.values, is_dot) == 2 &&
         std::ranges::none_of(function.results(), is_returned);
}

std::vector<Scores> FindTrainedAttentions(const ir::Function& function, const Target& target) {
  std::vector<bool> is_score(function.size());
  llvm::IntEqClasses classes(function.size());
  for (const Instruction* op : function.instructions()) {
    is_score[op->id] = MakesScores(*op, target);
    for (const Instruction* operand : op->operands) {
      if (!is_score[operand->id] || !PassesScoresOn(*op)) continue;
      is_score[op->id] = true;
      classes.join(op->id, operand->id);
    }
  }
  std::map<unsigned, Scores> by_class;
  for (const Instruction* op : function.instructions()) {
    if (is_score[op->id]) by_class[classes.findLeader(op->id)].values.insert(op->id);
    for (const Instruction* operand : op->operands) {
      if (is_score[operand->id] && !PassesScoresOn(*op))
        by_class[classes.findLeader(operand->id)].readers.insert(op->id);
    }
  }
  std::vector<Scores> found;
  for (auto& [leader, scores] : by_class) {
    if (IsTrainingStep(function, scores)) found.push_back(std::move(scores));
  }
  return found;
}

// Whatever two copies share passes through a `copy`, so that fusion neither joins them over it nor
// has one of them store it.
class ScoreCopier {
 public:
  ScoreCopier(ir::Function& function, const std::vector<Scores>& attentions)
      : function_(function),
        attentions_(attentions),
        recomputed_(UnitGraph(function).recomputed),
        rebuilder_(function),
        forward_copies_(attentions.size()) {}

  // Returns the attention of each new score.
  absl::flat_hash_map<const Instruction*, size_t> Run() && {
    absl::flat_hash_map<int, size_t> attention_of;
    for (size_t i = 0; i < attentions_.size(); ++i) {
      for (const int reader : attentions_[i].readers) attention_of[reader] = i;
    }
    rebuilder_.Visit([&](const Instruction& old) {
      const auto found = attention_of.find(old.id);
      if (found == attention_of.end()) return Value();
      const Value reader = CopyFor(old, found->second);
      return old.opcode == Opcode::kReduce ? Copy(reader) : reader;
    });
    std::move(rebuilder_).Finish();
    return std::move(new_scores_);
  }

 private:
  using Copies = std::map<int, Value>;

  // Whether `op` is a softmax's reduction, or is computed from one with no product between.
  bool FollowsSoftmax(const Instruction& op, const Scores& scores, int most_steps = 8) const {
    if (op.opcode == Opcode::kReduce) return scores.forward.contains(op.id);
    return most_steps > 0 && (IsElementwise(op.opcode) || IsStridedView(op)) &&
           std::ranges::any_of(op.operands, [&](const Instruction* operand) {
             return FollowsSoftmax(*operand, scores, most_steps - 1);
           });
  }

  Value CopyFor(const Instruction& reader, size_t attention) {
    const Scores& scores = attentions_[attention];
    const bool is_forward = scores.forward.contains(reader.id);
    Copies backward_copies;
    Copies& copies = is_forward ? forward_copies_[attention] : backward_copies;
    const auto is_copied = [&](const Instruction& user, const Instruction& op) {
      if (scores.values.contains(op.id)) return true;
      return user.opcode != Opcode::kDot && !op.operands.empty() &&
             (recomputed_[op.id] || (is_forward && FollowsSoftmax(op, scores)));
    };
    std::set<int> needed;
    for (std::vector pending = {&reader}; !pending.empty();) {
      const Instruction& op = *pending.back();
      pending.pop_back();
      if (copies.contains(op.id) || !needed.insert(op.id).second) continue;
      for (const Instruction* operand : op.operands) {
        if (is_copied(op, *operand)) pending.push_back(operand);
      }
    }
    for (const int id : needed) {
      const Instruction& op = function_.at(id);
      std::vector<Value> operands;
      for (const Instruction* operand : op.operands) {
        if (is_copied(op, *operand)) {
          operands.push_back(copies.at(operand->id));
        } else {
          operands.push_back(op.opcode == Opcode::kDot ? rebuilder_[*operand] : Shared(*operand));
        }
      }
      copies[id] = CloneWith(rebuilder_.out(), op, operands);
      if (scores.values.contains(id)) new_scores_[copies[id].get()] = attention;
    }
    return copies[reader.id];
  }

  Value Shared(const Instruction& op) {
    const Value value = rebuilder_[op];
    if (op.operands.empty() || value.opcode() == Opcode::kCopy) return value;
    Value& stored = shared_[op.id];
    return stored = stored ? stored : Copy(value);
  }

  const ir::Function& function_;
  const std::vector<Scores>& attentions_;
  const std::vector<bool> recomputed_;
  ir::Rebuilder rebuilder_;
  std::vector<Copies> forward_copies_;
  Copies shared_;
  absl::flat_hash_map<const Instruction*, size_t> new_scores_;
};

}  // namespace

bool RecomputeScores(ir::Function& function, const Target& target) {
  std::vector<Scores> attentions = FindTrainedAttentions(function, target);
  while (!attentions.empty()) {
    ir::Function trial = function.Clone();
    const auto attention_of = ScoreCopier(trial, attentions).Run();
    absl::StatusOr<std::vector<FusedKernel>> kernels = Fuse(trial);
    if (!kernels.ok()) return false;
    FuseAttention(trial, *kernels);
    std::set<size_t, std::greater<>> unfused;
    for (const FusedKernel& kernel : *kernels) {
      for (const Instruction* stored : kernel.buffers) {
        if (attention_of.contains(stored)) unfused.insert(attention_of.at(stored));
      }
    }
    if (unfused.empty()) {
      function = std::move(trial);
      return true;
    }
    for (const size_t i : unfused) attentions.erase(attentions.begin() + static_cast<int>(i));
  }
  return false;
}

}  // namespace frit::gpu
