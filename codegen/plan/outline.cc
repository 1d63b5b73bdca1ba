#include "codegen/plan/outline.h"

#include <algorithm>
#include <unordered_map>

#include "codegen/ir/statements.h"
#include "codegen/plan/arena.h"

namespace frit {
namespace {

using Step = PlanOutline::Step;

// The indices at which a kernel loads or stores a value; sorted.
absl::InlinedVector<NodeId, 4> AccessIndices(const Step& step, KernelNode::Kind kind, int value) {
  absl::InlinedVector<NodeId, 4> indices;
  for (const KernelNode& node : step.kernel.nodes) {
    if (node.kind == kind && step.values[node.buffer] == value) indices.push_back(node.operands[0]);
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

// A copy of a value onto itself, which is left only to order other steps.
bool IsIdle(const Step& step) { return step.summary.is_copy && step.values[0] == step.values[1]; }

// Keeps one of each kernel.
class KernelTable {
 public:
  int Add(Kernel kernel) {
    const size_t hash = SameCode()(kernel);
    for (auto [known, end] = numbers_.equal_range(hash); known != end; ++known) {
      if (SameCode()(kernels[known->second], kernel)) return known->second;
    }
    kernels.push_back(std::move(kernel));
    return numbers_.emplace(hash, kernels.size() - 1)->second;
  }

  std::vector<Kernel> kernels;

 private:
  std::unordered_multimap<size_t, int> numbers_;
};

Kernel KernelIn(std::span<const int64_t> values, Kernel kernel) {
  for (KernelNode& node : kernel.nodes) {
    node.number.value = node.number.value.In(values);
    for (Number& factor : node.factors) factor.value = factor.value.In(values);
  }
  for (KernelBuffer& buffer : kernel.buffers) buffer.elements = buffer.elements.In(values);
  return kernel;
}

// Each buffer counts once, and only as much of it as the loops can reach.
int64_t CountBytes(const Kernel& kernel) {
  const int64_t points = kernel.Points(kernel.outer_loops) * kernel.Points(kernel.row_loops);
  absl::InlinedVector<int64_t, 16> reach(kernel.buffers.size());
  for (const KernelNode& node : kernel.nodes) {
    if (node.IsAccess()) reach[node.buffer] += points;
  }
  int64_t bytes = 0;
  for (size_t i = 0; i < reach.size(); ++i) {
    bytes += Least(reach[i], kernel.buffers[i].elements) * ByteWidth(kernel.buffers[i].dtype);
  }
  return bytes;
}

class PlanFiller {
 public:
  PlanFiller(const PlanOutline& outline, std::span<const int64_t> formulas, const Target& target,
             const Policy& policy)
      : outline_(outline),
        values_(outline.values),
        formulas_(formulas),
        target_(target),
        policy_(policy),
        feeder_(outline.steps.size(), -1),
        block_of_(values_.size(), -1),
        plan_(outline.plan) {}

  Plan Fill(KernelTable& table) && {
    for (size_t i = 0; i < plan_.outputs.size(); ++i) {
      plan_.outputs[i].bytes = outline_.output_bytes[i].In(formulas_);
    }
    for (Plan::Check& check : plan_.checks)
      check.message = FillPlaceholders(check.message, formulas_);
    ScheduleSteps();
    if (policy_.form_chains != nullptr) FormChains();
    FormWaves();
    AssignArena();
    AddSteps(table);
    std::erase_if(plan_.waves, [](const Wave& wave) { return wave.empty(); });
    return std::move(plan_);
  }

 private:
  using Value = PlanOutline::Value;

  int64_t BytesOf(int value) const { return values_[value].bytes.In(formulas_); }

  // One without writers has become part of another.
  bool IsInArena(int value) const {
    return values_[value].slot < 0 && !values_[value].writers.empty();
  }

  void ScheduleSteps() {
    kernels_.reserve(outline_.steps.size());
    steps_.reserve(outline_.steps.size());
    for (const Step& outlined : outline_.steps) {
      Kernel& kernel = kernels_.emplace_back(KernelIn(formulas_, outlined.kernel));
      PlanStep& step = steps_.emplace_back(outlined.summary);
      step.label = FillPlaceholders(step.label, formulas_);
      step.flops = outlined.flops.In(formulas_);
      step.bytes = CountBytes(kernel);
      if (!IsIdle(outlined)) step.work = policy_.schedule(kernel, outlined.is_contraction, target_);
      if (const int buffer = step.work.weights.buffer;
          buffer >= 0 && !values_[outlined.values[buffer]].writers.empty())
        step.work.weights = {};
    }
  }

  // Whether a kernel could run late, in part, or twice, with only its one reader to notice.
  bool OnlyFeedsItsReader(int k) const {
    return !steps_[k].has_checks &&
           std::ranges::count_if(kernels_[k].buffers, &KernelBuffer::written) == 1 &&
           std::ranges::none_of(outline_.steps[k].values,
                                [&](int value) { return values_[value].is_overwritten; });
  }

  // The kernel that writes the largest of the values that only `k` reads, and the handoff.
  std::pair<int, Handoff> FindFeeder(int k) const {
    std::pair<int, Handoff> best{-1, {}};
    for (int to = 0; to < std::ssize(kernels_[k].buffers); ++to) {
      const int read = outline_.steps[k].values[to];
      const Value& value = values_[read];
      if (value.slot >= 0 || value.writers.size() != 1 ||
          !std::ranges::equal(value.readers, std::array{k}) || BytesOf(read) <= best.second.bytes ||
          !OnlyFeedsItsReader(value.writers[0])) {
        continue;
      }
      const std::vector<int>& buffers = outline_.steps[value.writers[0]].values;
      const auto from = static_cast<int>(std::ranges::find(buffers, read) - buffers.begin());
      best = {value.writers[0], {from, to, BytesOf(read)}};
    }
    return best;
  }

  void FormChains() {
    std::vector<bool> is_in_path(kernels_.size());
    for (int last = static_cast<int>(kernels_.size()) - 1; last >= 0; --last) {
      std::vector<PathLink> path;
      Handoff handoff;
      for (int k = last; k >= 0 && !is_in_path[k]; k = feeder_[k]) {
        is_in_path[k] = true;
        path.push_back({&kernels_[k], &steps_[k], handoff});
        std::tie(feeder_[k], handoff) = FindFeeder(k);
      }
      std::ranges::reverse(path);
      policy_.form_chains(path, target_);
    }
    for (int& feeder : feeder_) {
      if (feeder >= 0 && steps_[feeder].handoff.from < 0) feeder = -1;
    }
  }

  void FormWaves() {
    std::vector<Temporary> temporaries;
    for (int v = 0; v < std::ssize(values_); ++v) {
      if (!IsInArena(v)) continue;
      Temporary& temporary = temporaries.emplace_back(BytesOf(v));
      std::ranges::set_union(values_[v].writers, values_[v].readers,
                             std::back_inserter(temporary.users));
    }
    wave_ = AssignWaves(outline_.precedence, feeder_, temporaries);
    if (!wave_.empty()) plan_.waves.resize(std::ranges::max(wave_) + 1);
  }

  // The block of an input that dies in the one kernel that writes `to`. It is still in cache.
  int DyingBlock(int to) const {
    const std::vector<int>& writers = values_[to].writers;
    if (writers.size() != 1) return -1;
    const int k = writers[0];
    // Stripes overlap, and what a chain hands over is not laid out whole.
    if (steps_[k].handoff.from >= 0) return -1;
    for (const int from : outline_.steps[k].values) {
      const Value& value = values_[from];
      const int block = block_of_[from];
      const auto is_done = [&](int reader) { return reader == k || wave_[reader] < wave_[k]; };
      if (block >= 0 && owners_[block] == from && value.dtype == values_[to].dtype &&
          wave_[value.writers[0]] < wave_[k] && BytesOf(from) == BytesOf(to) &&
          std::ranges::count(value.readers, k) > 0 && std::ranges::all_of(value.readers, is_done) &&
          CanOverwrite(outline_.steps[k], from, to)) {
        return block;
      }
    }
    return -1;
  }

  void AssignArena() {
    for (int v = 0; v < std::ssize(values_); ++v) {
      if (!IsInArena(v)) continue;
      int& number = block_of_[v] = DyingBlock(v);
      if (number < 0) {
        number = static_cast<int>(blocks_.size());
        blocks_.push_back({BytesOf(v), INT32_MAX, 0});
        owners_.emplace_back();
      }
      owners_[number] = v;
      ArenaBlock& block = blocks_[number];
      for (const std::vector<int>* users : {&values_[v].writers, &values_[v].readers}) {
        for (const int k : *users) {
          block.first_wave = std::min(block.first_wave, wave_[k]);
          block.last_wave = std::max(block.last_wave, wave_[k]);
        }
      }
    }
    plan_.arena_bytes = PlaceInArena(blocks_);
  }

  // Adds the steps before it in its chain first.
  void AddStep(int k, KernelTable& table) {
    if (feeder_[k] >= 0) AddStep(feeder_[k], table);
    PlanStep& step = plan_.waves[wave_[k]].emplace_back(std::move(steps_[k]));
    step.buffers.reserve(kernels_[k].buffers.size());
    for (const int v : outline_.steps[k].values) {
      step.buffers.push_back(values_[v].slot >= 0
                                 ? BufferRef{values_[v].slot}
                                 : BufferRef{plan_.arena_slot(), blocks_[block_of_[v]].offset});
    }
    step.parameters = Generalize(kernels_[k]);
    step.kernel = table.Add(std::move(kernels_[k]));
  }

  void AddSteps(KernelTable& table) {
    std::vector<int> chain_ends;
    for (int k = 0; k < std::ssize(kernels_); ++k) {
      if (steps_[k].handoff.from < 0 && !IsIdle(outline_.steps[k])) chain_ends.push_back(k);
    }
    std::ranges::sort(chain_ends, {}, [&](int k) { return std::pair(wave_[k], k); });
    for (auto next = chain_ends.begin(); next != chain_ends.end();) {
      const int wave = wave_[*next];
      KernelTable own;
      for (; next != chain_ends.end() && wave_[*next] == wave; ++next) {
        AddStep(*next, policy_.batch == nullptr ? table : own);
      }
      if (policy_.batch == nullptr) continue;
      policy_.batch(own.kernels, plan_.waves[wave]);
      std::vector<int> numbers;
      numbers.reserve(own.kernels.size());
      for (Kernel& kernel : own.kernels) numbers.push_back(table.Add(std::move(kernel)));
      for (PlanStep& step : plan_.waves[wave]) step.kernel = numbers[step.kernel];
    }
  }

  const PlanOutline& outline_;
  const std::vector<Value>& values_;
  const std::span<const int64_t> formulas_;
  const Target& target_;
  const Policy& policy_;
  // By step.
  std::vector<Kernel> kernels_;
  std::vector<PlanStep> steps_;
  std::vector<int> feeder_;  // The one before it in its chain, or -1.
  std::vector<int> wave_;

  std::vector<ArenaBlock> blocks_;
  std::vector<int> block_of_;  // By value.
  std::vector<int> owners_;    // The last value to be given each block.
  Plan plan_;
};

}  // namespace

bool CanOverwrite(const Step& step, int from_value, int to_value) {
  using enum KernelNode::Kind;
  const auto loads = AccessIndices(step, kLoad, from_value);
  if (loads.empty()) return true;
  // A scatter may come back to an element.
  if (!AccessIndices(step, kLoad, to_value).empty()) return false;
  return std::ranges::includes(AccessIndices(step, kStore, to_value), loads);
}

Program FillIn(const ProgramOutline& outline, std::span<const int64_t> values, const Target& target,
               const Policy& policy) {
  Program program = outline.program;
  Script& script = program.script;
  KernelTable table;
  for (const PlanOutline& plan : outline.plans) {
    script.plans.push_back(PlanFiller(plan, values, target, policy).Fill(table));
  }
  program.kernels = std::move(table.kernels);
  for (const auto& [command, rules] : outline.list_rules)
    script.commands[command].list = ir::RulesIn(rules, values);
  for (std::string& recipe : program.recipes) recipe = FillPlaceholders(recipe, values);
  for (const ir::ConstantAttrs& constant : outline.constants)
    program.constants.push_back(constant.In(values));
  for (const auto& [dtype, shape] : outline.result_types)
    program.result_types.push_back({dtype, shape.In(values)});

  const auto make_room = [&](int plan) {
    script.arena_bytes = std::max(script.arena_bytes, script.plans[plan].arena_bytes);
  };
  for (const Block& block : script.blocks) make_room(block.plan);
  for (const PrepareStep& step : script.loop_steps) make_room(step.plan);
  return program;
}

}  // namespace frit
