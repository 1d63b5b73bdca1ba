#pragma once

#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <string>
#include <vector>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/object_loader.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/llvm/elementwise.h"
#include "codegen/backends/llvm/machine_code.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "runtime/base/status.h"
#include "runtime/gpu/gpu_kernel.h"
#include "runtime/program/float_mode.h"
#include "tests/support/runtime/test_gpu.h"

namespace frit {

// One elementwise primitive over arrays, `lanes` elements at a time.
struct MapKernel {
  ir::Opcode opcode;
  DType result;
  std::vector<DType> operands;
  int lanes = 1;

  // The function is map(result, a, b, c, group), and handles one group of lanes. On a GPU the last
  // parameter is the number of groups, and surplus threads repeat the last one.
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
    if (target.kind == DeviceKind::kGpu) {
      function->setCallingConv(llvm::CallingConv::PTX_Kernel);
      llvm::Value* block = builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {});
      llvm::Value* thread = builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
      group = builder.CreateBinaryIntrinsic(
          llvm::Intrinsic::umin,
          builder.CreateAdd(builder.CreateMul(block, builder.getInt32(32)), thread),
          builder.CreateSub(group, builder.getInt32(1)));
    }

    ElementwiseEmitter emitter(builder, target);
    const auto address = [&](int argument, DType dtype) {
      return builder.CreateGEP(emitter.MemoryType(dtype, 1), function->getArg(argument),
                               builder.CreateMul(group, builder.getInt32(lanes)));
    };
    const auto alignment = [&](DType dtype) {
      return llvm::Align(ByteWidth(dtype) * std::gcd(lanes, 8));
    };
    std::vector<llvm::Value*> values;
    for (const DType dtype : operands) {
      llvm::Value* loaded = builder.CreateAlignedLoad(
          emitter.MemoryType(dtype, lanes), address(static_cast<int>(values.size()) + 1, dtype),
          alignment(dtype));
      values.push_back(emitter.FromMemory(loaded, dtype));
    }
    llvm::Value* value = emitter.Emit(opcode, result, operands.back(), values);
    builder.CreateAlignedStore(emitter.ToMemory(value, result), address(0, result),
                               alignment(result));
    builder.CreateRetVoid();
    return EmitMachineCode(*module, target, "map", dump);
  }

  // The size of the arguments is a multiple of `lanes`.
#ifdef __clang__
  [[clang::no_sanitize("function")]]  // As in Runner::Member::Call.
#endif
  absl::StatusOr<Tensor> Run(const Target& target, const std::vector<Tensor>& arguments) const {
    FRIT_ASSIGN_OR_RETURN(const std::string code, Compile(target, {}));
    if (target.kind == DeviceKind::kGpu) return RunOnGpu(code, arguments);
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

  absl::StatusOr<Tensor> RunOnGpu(const std::string& ptx, std::vector<Tensor> arguments) const {
    static const auto& opened = *new auto(OpenTestGpu());
    FRIT_RETURN_IF_ERROR(opened.status());
    GpuDevice& gpu = **opened;
    FRIT_ASSIGN_OR_RETURN(const auto kernel, GpuKernel::Load(gpu, "map", ptx));
    const int64_t size = arguments[0].size();
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Buffer> output, gpu.Allocate(size * ByteWidth(result)));
    const auto groups = static_cast<uint32_t>(size / lanes);
    std::array<uint64_t, 5> parameters = {cuda::AddressOf(output->data()), 0, 0, 0, groups};
    for (size_t i = 0; i < arguments.size(); ++i) {
      FRIT_ASSIGN_OR_RETURN(arguments[i], TransferTo(gpu, arguments[i]));
      parameters[i + 1] = cuda::AddressOf(arguments[i].data());
    }
    FRIT_RETURN_IF_ERROR(gpu.stream().Launch(*kernel, {{(groups + 31) / 32, 1, 1}, {32, 1, 1}},
                                             std::as_bytes(std::span(parameters)).first(36)));
    return TransferToHost(Tensor(result, {size}, output));
  }
};

// The targets whose code can run here.
inline std::vector<Target> RunnableTargets() {
  std::vector<Target> targets = {HostCpuTarget(), *NamedGpuTarget("sm_80")};
#if defined(__x86_64__)
  targets.push_back(*NamedCpuTarget("x86-64"));
#endif
  return targets;
}

}  // namespace frit
