#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "codegen/target/target.h"

namespace llvm {
class Target;
class TargetMachine;
class Triple;
}  // namespace llvm

namespace frit {

// LLVM's back end for x86-64, AArch64 or NVPTX.
absl::StatusOr<const llvm::Target*> FindLlvmTarget(const llvm::Triple& triple);

// The sole use of one of LLVM's target machines, which are slow to build and not thread-safe. It
// goes back to a pool afterwards, so there are only as many as have ever compiled at once.
class TargetMachineLease {
 public:
  static absl::StatusOr<TargetMachineLease> Acquire(const Target& target);

  TargetMachineLease(TargetMachineLease&& other) noexcept;
  ~TargetMachineLease();

  llvm::TargetMachine& machine() const { return *machine_; }
  // Destroys the machine, whose state is unknown after a failure.
  void Discard();

 private:
  TargetMachineLease(std::string key, std::unique_ptr<llvm::TargetMachine> machine);

  std::string key_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace frit
