#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/program/command.h"
#include "runtime/program/step.h"

// What a launch and an ahead-of-time build both run. It is plain data, and refers to kernels,
// constants and origins by their positions in the program that holds it.

namespace frit {

// How to run straight-line code, for one set of shapes, on one target.
//
// Steps find memory through slots: the parameters, then the constants, then the outputs, and last
// one arena for all that lies between.
struct Plan {
  struct Output {
    int64_t bytes = 0;
    // A parameter whose memory it may be given, or -1. Its writers follow every check, and every
    // other reader of that parameter.
    int may_overwrite = -1;
  };

  // What it means when a kernel reports this number.
  struct Check {
    uint32_t number = 0;
    int code = 0;
    std::string message;
    int origin = -1;
    bool is_assumption = false;
  };

  int parameter_count = 0;
  std::vector<int> constants;
  std::vector<Output> outputs;
  int64_t arena_bytes = 0;
  std::vector<int>
      results;  // Slots. Several may share one, which may be a parameter or a constant.
  std::vector<Wave> waves;
  std::vector<Check> checks;

  int first_constant_slot() const { return parameter_count; }
  int first_output_slot() const { return parameter_count + static_cast<int>(constants.size()); }
  int arena_slot() const { return first_output_slot() + static_cast<int>(outputs.size()); }
};

// Runs a plan whose one result is worth keeping for as long as its sources stay the same, such as
// a packed weight.
struct PrepareStep {
  struct Source {
    int source = -1;  // A register, or negative for the constant.
    int constant = 0;
  };

  int plan = 0;
  std::vector<Source> sources;
};

// Straight-line code between two commands that are not.
struct Block {
  // Among the script's weight steps, or else its loop steps.
  struct Prepared {
    bool is_of_weights = false;
    int step = 0;
  };

  int plan = 0;
  std::vector<Prepared> prepared;  // The plan's parameters, after its command's inputs.
};

// Blocks, and the commands that say in which order to run them. So passes, fusion, the planner and
// the back ends only ever see straight-line code. A function without statements has one of each.
struct Script {
  int argument_count = 0;  // They arrive in the first registers.
  int register_count = 0;
  std::vector<int> results;       // Registers.
  std::vector<Command> commands;  // A jump past the last one ends the run.
  std::vector<Block> blocks;
  std::vector<Plan> plans;
  std::vector<PrepareStep> weight_steps;  // Their results last from run to run.
  std::vector<PrepareStep> loop_steps;    // Some source of each is no weight.
  int64_t arena_bytes = 0;  // Enough for any block or loop step, as those run one at a time.
};

}  // namespace frit
