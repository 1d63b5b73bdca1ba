#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "codegen/plan/step.h"
#include "codegen/script/interpreter.h"
#include "jit/aot/runtime/status.h"
#include "jit/cache/format/reflection.h"

namespace frit::aot {

// All that a library says of its model, beside the kernels: a script and its plans, as plain data.
// An `offset` is into the library's data.
struct Program {
  // Plans and constants go by their positions here.
  using Script = LinkedScript<int, int>;

  struct Check {
    uint32_t number = 0;
    Code code = Code::kOk;
    std::string message;
  };
  // As in codegen/plan/plan.h.
  struct Plan {
    struct Output {
      int64_t bytes = 0;
      int may_overwrite = -1;
      int result = -1;  // One of the model's, into whose memory it can be written.
    };
    struct Result {
      int slot = 0;
    };

    std::vector<int> kernels;  // Among the library's.
    std::vector<Wave> waves;
    std::vector<int> constants;
    std::vector<Output> outputs;
    std::vector<Result> results;
    std::vector<Check> checks;
  };

  // An argument, a result or a variable.
  struct Port {
    std::string name;
    int64_t bytes = 0;
    int source = -1;  // Its register, if it has one.
    // Of a variable's first value, or of the one value that an argument may have. Negative if none.
    int64_t offset = -1;
    int successor = -1;        // The register of a variable's new value.
    bool is_unseeded = false;  // The variable is a random op's counter and key.
  };

  std::vector<std::string> features;  // What the processor must have.
  Script script;
  int parameter_count = 0;
  std::vector<Script::Step> weight_steps;
  std::vector<Plan> plans;
  std::vector<int64_t> constant_offsets;
  std::vector<Port> arguments;
  std::vector<Port> results;
  std::vector<Port> variables;
};

// Hands `move(address, bytes)` each part of a value in turn, to store or to fill in. The bytes need
// no version, because a library links only with the runtime that it was written with.
template <typename Value, typename Move>
void Transfer(Value& value, const Move& move) {
  if constexpr (std::is_scalar_v<Value>) {
    move(&value, sizeof(value));
  } else if constexpr (std::is_aggregate_v<Value>) {
    VisitFields(value, [&](auto&... fields) { (Transfer(fields, move), ...); });
  } else {
    uint64_t size = value.size();
    move(&size, sizeof(size));
    value.resize(size);
    for (auto& element : value) Transfer(element, move);
  }
}

// A library's data starts with the offset of its description.
template <typename Description>
Description ReadDescription(const std::byte* data) {
  int64_t offset = 0;
  std::memcpy(&offset, data, sizeof(offset));
  Description description;
  Transfer(description, [&](void* address, size_t bytes) {
    std::memcpy(address, data + offset, bytes);
    offset += static_cast<int64_t>(bytes);
  });
  return description;
}

}  // namespace frit::aot
