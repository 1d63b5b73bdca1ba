#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jit/aot/runtime/host.h"
#include "jit/aot/runtime/processor.h"
#include "runtime/program/interpreter.h"

namespace frit::aot {

// What these point to must outlive the model.
struct Options {
  // Without one, all runs on the caller's thread.
  ParallelHook* threads = nullptr;
  // For the values between arguments and results: the class's kWorkspaceBytes, aligned to 16 and
  // best to 64. Models that never run at once may share it. If it is empty, the model has its own.
  std::span<std::byte> workspace = {};
  // While this is true, a run ends with kCancelled at the next turn of a loop.
  const std::atomic<bool>* cancelled = nullptr;
  // For the random ops that the graph does not seed. By default it is itself random.
  std::optional<uint64_t> seed = {};
};

// One copy of a model's state, without the names and types that its class adds. Not thread-safe.
class Instance {
 public:
  using Bytes = std::span<const std::byte>;
  using WritableBytes = std::span<std::byte>;

  Instance(const std::byte* data, const cpu::KernelFunction* kernels, const Options& options)
      : data_(data),
        library_(ReadDescription<Library>(data)),
        given_workspace_(options.workspace),
        missing_feature_(FindMissingFeature(library_.features)),
        host_(library_, data, kernels, options.threads, options.cancelled),
        interpreter_(library_.script, host_),
        arguments_(library_.arguments.size()),
        variables_(library_.variables.size()) {
    for (Chunk*& argument : arguments_) argument = host_.Describe(nullptr, Chunk::Owner::kCaller);
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Library::Port& port = library_.variables[i];
      VariableState& variable = variables_[i];
      variable.value = RefPtr(host_.Describe(data + port.offset, Chunk::Owner::kLibrary));
      variable.binding = host_.Describe(nullptr, Chunk::Owner::kVariable);
      if (!port.is_unseeded) continue;
      variable.generator = {0, i + 1, options.seed ? *options.seed : RandomSeed()};
      variable.value->PointAt(variable.generator.data());
    }
  }

  Status Run(std::span<const Bytes> arguments, std::span<const WritableBytes> results) {
    const Status status = Guarded([&] {
      FRIT_TRY(CheckSetUp());
      FRIT_TRY(CheckBuffers(arguments, results));
      return Step(arguments, results);
    });
    interpreter_.Reset();
    for (VariableState& variable : variables_) variable.next = {};
    return status;
  }

  Bytes Get(size_t variable) const {
    return {static_cast<const std::byte*>(variables_[variable].value->data()),
            static_cast<size_t>(library_.variables[variable].bytes)};
  }

  Status Set(size_t variable, Bytes value) {
    return Guarded([&]() -> Status {
      const Library::Port& port = library_.variables[variable];
      VariableState& state = variables_[variable];
      FRIT_TRY(CheckSize("variable", port, value.size()));
      ForgetWeightsFrom(port);
      if (!state.is_bound()) return host_.TakeCopy(value.data(), port.bytes, state.value);
      CopyBytes(state.value->data(), value.data(), port.bytes);
      return {};
    });
  }

  Status Bind(size_t variable, WritableBytes memory) {
    return Guarded([&]() -> Status {
      const Library::Port& port = library_.variables[variable];
      FRIT_TRY(CheckSize("variable", port, memory.size()));
      for (size_t other = 0; other < variables_.size(); ++other) {
        if (other != variable && Overlap(memory, Get(other))) {
          return Invalid("variable", port, "would overlap another");
        }
      }
      if (Overlap(memory, given_workspace_)) {
        return Invalid("variable", port, "would overlap the workspace");
      }
      ForgetWeightsFrom(port);
      VariableState& state = variables_[variable];
      state.binding->PointAt(memory.data());
      state.value = RefPtr(state.binding);
      return {};
    });
  }

 private:
  struct VariableState {
    RefPtr<Chunk> value;
    RefPtr<Chunk> next;
    Chunk* binding = nullptr;                // For the caller's memory.
    std::array<uint64_t, 3> generator = {};  // A counter, its stream and the key.

    bool is_bound() const { return value.get() == binding; }
  };

  static constexpr uintptr_t kWorkspaceAlignment = 16;

  static uint64_t RandomSeed() {
    std::random_device entropy;
    return (uint64_t{entropy()} << 32) | entropy();
  }

  template <typename Body>
  static Status Guarded(const Body& body) {
#if defined(__cpp_exceptions)
    try {
      return body();
    } catch (const std::bad_alloc&) {
      return kOutOfMemory;
    }
#else
    return body();
#endif
  }

  static uintptr_t Address(Bytes bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); }

  static bool Overlap(Bytes a, Bytes b) {
    return !a.empty() && !b.empty() && Address(a) < Address(b) + b.size() &&
           Address(b) < Address(a) + a.size();
  }

  Status Fail(Code code, std::string message) {
    message_ = std::move(message);
    return {code, message_.c_str()};
  }

  Status Invalid(const char* role, const Library::Port& port, const std::string& complaint) {
    return Fail(Code::kInvalidArgument,
                std::string("the ") + role + " '" + port.name + "' " + complaint);
  }

  Status CheckSize(const char* role, const Library::Port& port, size_t bytes) {
    if (std::cmp_equal(bytes, port.bytes)) return {};
    return Invalid(
        role, port,
        "must have " + std::to_string(port.bytes) + " bytes, but has " + std::to_string(bytes));
  }

  Status CheckSetUp() {
    if (missing_feature_ != nullptr) {
      return Fail(Code::kFailedPrecondition,
                  std::string("the model was compiled for a processor with ") + missing_feature_ +
                      ", which this one lacks");
    }
    const int64_t needed = library_.script.arena_bytes;
    if (given_workspace_.empty() || (std::ssize(given_workspace_) >= needed &&
                                     Address(given_workspace_) % kWorkspaceAlignment == 0)) {
      return {};
    }
    return Fail(Code::kInvalidArgument, "the workspace must have " + std::to_string(needed) +
                                            " bytes, and be aligned to " +
                                            std::to_string(kWorkspaceAlignment));
  }

  Status CheckBuffers(std::span<const Bytes> arguments, std::span<const WritableBytes> results) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Library::Port& port = library_.arguments[i];
      FRIT_TRY(CheckSize("argument", port, arguments[i].size()));
      if (Overlap(arguments[i], given_workspace_)) {
        return Invalid("argument", port, "overlaps the workspace");
      }
      if (port.offset >= 0 &&
          !std::ranges::equal(arguments[i], Bytes(data_ + port.offset, arguments[i].size()))) {
        return Invalid("argument", port, "must have the value that the model was compiled for");
      }
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const Library::Port& port = library_.results[i];
      FRIT_TRY(CheckSize("result", port, results[i].size()));
      const auto overlaps = [&](Bytes other) { return Overlap(results[i], other); };
      if (std::ranges::any_of(arguments, overlaps) ||
          std::ranges::any_of(results.first(i), overlaps) || overlaps(given_workspace_)) {
        return Invalid("result", port, "overlaps another buffer");
      }
    }
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Library::Port& port = library_.variables[i];
      const auto overlaps = [&](Bytes other) { return Overlap(Get(i), other); };
      // One that is updated in place would change under an argument.
      if (std::ranges::any_of(results, overlaps) ||
          (port.successor >= 0 && std::ranges::any_of(arguments, overlaps))) {
        return Invalid("variable", port, "overlaps an argument or a result");
      }
    }
    return {};
  }

  void ForgetWeightsFrom(const Library::Port& variable) {
    for (size_t i = 0; i < library_.script.weight_steps.size(); ++i) {
      for (const PrepareStep::Source& source : library_.script.weight_steps[i].sources) {
        if (source.source == variable.source) host_.weight(i) = {};
      }
    }
  }

  Status Step(std::span<const Bytes> arguments, std::span<const WritableBytes> results) {
    if (given_workspace_.empty() && !own_workspace_) {
      FRIT_TRY(host_.Take(library_.script.arena_bytes, own_workspace_));
    }
    void* arena = own_workspace_ ? own_workspace_->data() : given_workspace_.data();
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments_[i]->PointAt(arguments[i].data());
      const int source = library_.arguments[i].source;
      if (source >= 0) interpreter_[source].buffer = RefPtr(arguments_[i]);
    }
    for (size_t i = 0; i < results.size(); ++i) host_.result(i).PointAt(results[i].data());
    for (size_t i = 0; i < variables_.size(); ++i) {
      interpreter_[library_.variables[i].source].buffer = variables_[i].value;
    }

    const ScopedFloatMode float_mode;
    for (size_t i = 0; i < library_.script.weight_steps.size(); ++i) {
      if (host_.weight(i)) continue;
      FRIT_TRY(interpreter_.Prepare(library_.script.weight_steps[i], arena, host_.weight(i)));
    }
    FRIT_TRY(interpreter_.Run(arena));

    for (size_t i = 0; i < results.size(); ++i) {
      const Library::Port& port = library_.results[i];
      CopyBytes(results[i].data(), interpreter_[port.source].buffer->data(), port.bytes);
    }
    return UpdateVariables();
  }

  // One's new value may be another's old one, so all are secured before any is stored.
  Status UpdateVariables() {
    for (size_t i = 0; i < variables_.size(); ++i) {
      const Library::Port& port = library_.variables[i];
      if (port.successor < 0) continue;
      const RefPtr<Chunk>& next = interpreter_[port.successor].buffer;
      if (next == variables_[i].value) continue;
      variables_[i].next = next;
      if (next->IsCallers()) FRIT_TRY(host_.TakeCopy(next->data(), port.bytes, variables_[i].next));
    }
    for (size_t i = 0; i < variables_.size(); ++i) {
      VariableState& variable = variables_[i];
      if (!variable.next) continue;
      if (variable.is_bound()) {
        CopyBytes(variable.value->data(), variable.next->data(), library_.variables[i].bytes);
      } else {
        variable.value = variable.next;
      }
    }
    return {};
  }

  const std::byte* data_;
  const Library library_;
  const WritableBytes given_workspace_;
  const char* missing_feature_;
  LibraryHost host_;  // Before all that refers to its chunks.
  ScriptInterpreter<LibraryHost> interpreter_;
  RefPtr<Chunk> own_workspace_;
  std::vector<Chunk*> arguments_;
  std::vector<VariableState> variables_;
  std::string message_;
};

}  // namespace frit::aot
