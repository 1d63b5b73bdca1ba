#pragma once

#include <gtest/gtest.h>

#include <array>
#include <string>
#include <vector>

#include "codegen/cpu/cpu_target.h"
#include "codegen/cpu/object_loader.h"
#include "codegen/llvm/elementwise.h"
#include "codegen/llvm/machine_code.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "runtime/base/float_mode.h"
#include "runtime/base/status.h"

namespace frit {

// One elementwise primitive over arrays, `lanes` elements at a time.
struct MapKernel {
  ir::Opcode opcode;
  DType result;
  std::vector<DType> operands;
  int lanes = 1;

  // The function is map(result, a, b, c, group), and handles one group of lanes.
  absl::StatusOr<std::string> Compile(const Target& target, const DumpSink& dump) const {
    llvm::LLVMContext context;
    FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module,
                          CreateModule(context, target));
    llvm::IRBuilder<> builder(context);
    llvm::Type* pointer = builder.getPtrTy();
    llvm::Function* function = llvm::Function::Create(
        llvm::FunctionType::get(builder.getVoidTy(),
                                {pointer, pointer, pointer, pointer, builder.getInt32Ty()}, false),
        llvm::Function::ExternalLinkage, "map", *module);
    builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));
    llvm::Value* group = function->getArg(4);

    ElementwiseEmitter emitter(builder, target);
    const auto address = [&](int argument, DType dtype) {
      return builder.CreateGEP(emitter.MemoryType(dtype, 1), function->getArg(argument),
                               builder.CreateMul(group, builder.getInt32(lanes)));
    };
    std::vector<llvm::Value*> values;
    for (const DType dtype : operands) {
      llvm::Value* loaded = builder.CreateAlignedLoad(
          emitter.MemoryType(dtype, lanes), address(static_cast<int>(values.size()) + 1, dtype),
          llvm::Align(ByteWidth(dtype)));
      values.push_back(emitter.FromMemory(loaded, dtype));
    }
    llvm::Value* value = emitter.Emit(opcode, result, operands.back(), values);
    builder.CreateAlignedStore(emitter.ToMemory(value, result), address(0, result),
                               llvm::Align(ByteWidth(result)));
    builder.CreateRetVoid();
    return EmitMachineCode(*module, target, "map", dump);
  }

  // The size of the arguments is a multiple of `lanes`.
  absl::StatusOr<Tensor> Run(const Target& target, const std::vector<Tensor>& arguments) const {
    FRIT_ASSIGN_OR_RETURN(const std::string code, Compile(target, {}));
    FRIT_ASSIGN_OR_RETURN(const auto object, LoadObject(code, "map"));
    FRIT_ASSIGN_OR_RETURN(Tensor output, Tensor::Allocate(result, arguments[0].shape()));
    std::array<const void*, 3> inputs{};
    for (size_t i = 0; i < arguments.size(); ++i) inputs[i] = arguments[i].data();
    using Entry = void (*)(void*, const void*, const void*, const void*, int);
    const auto entry = reinterpret_cast<Entry>(object->entry());
    const ScopedFloatMode mode;
    for (int group = 0, groups = output.size() / lanes; group < groups; ++group) {
      entry(output.mutable_data(), inputs[0], inputs[1], inputs[2], group);
    }
    return output;
  }
};

// The targets whose code can run here.
inline std::vector<Target> RunnableTargets() {
  std::vector<Target> targets = {HostCpuTarget()};
#if defined(__x86_64__)
  targets.push_back(*NamedCpuTarget("x86-64"));
#endif
  return targets;
}

}  // namespace frit
