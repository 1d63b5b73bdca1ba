#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cluster/launch_node.h"

namespace frit {

struct Program;
struct PlanStep;

// What one kernel of a cluster computes, and what that costs.
struct KernelSummary {
  std::string name;         // As in dumps, perf and gdb.
  std::string description;  // The name, its costliest instruction, and where that came from.
  std::string label;        // Only the instruction.
  std::string ir;
  std::vector<std::string> nodes;  // The names of those that it computes a part of.
  // These add up over `runs`, which is zero for a kernel that has only been planned.
  int64_t runs = 0;
  double flops = 0;
  double bytes = 0;
  double seconds = 0;
};

// For steps that run as one kernel.
KernelSummary SummarizeKernel(const Program& program, std::span<const PlanStep* const> steps);
// Adds their work and their nodes.
void AddSteps(const Program& program, std::span<const PlanStep* const> steps,
              KernelSummary& kernel);

// Tells clusters apart, as their names do not: each graph and function numbers its own from zero.
size_t ClusterKey(const Cluster& cluster);

// For people: without the scopes that a SavedModel's calls put before every name.
std::string WithoutCallScopes(const std::string& text);

// "a, b, c and 4 more".
std::string JoinSome(std::span<const std::string> names, size_t most);

}  // namespace frit
