#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "codegen/target/target.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace frit {

// An empty module with the target's triple and data layout.
absl::StatusOr<std::unique_ptr<llvm::Module>> CreateModule(llvm::LLVMContext& context,
                                                           const Target& target);

// For code whose hot loops already step their own pointers and order their own instructions. It
// spares the context's modules two of LLVM's passes, which would take a third of their compile
// time.
void MarkAsHandScheduled(llvm::LLVMContext& context);

// Runs the few passes that code in final form needs, then LLVM's code generator. Gives an object
// file for a CPU, and PTX for a GPU. Dumps "<name>.ll", and "<name>.s" or "<name>.ptx".
// Thread-safe.
absl::StatusOr<std::string> EmitMachineCode(llvm::Module& module, const Target& target,
                                            const std::string& name, const DumpSink& dump);

}  // namespace frit
