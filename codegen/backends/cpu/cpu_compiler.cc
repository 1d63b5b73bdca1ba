#include "codegen/backends/cpu/cpu_compiler.h"

#include <llvm/IR/Module.h>

#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/llvm/machine_code.h"
#include "runtime/base/status.h"

namespace frit::cpu {

absl::StatusOr<std::string> CompileKernelAs(const std::string& entry_name, const Kernel& kernel,
                                            const Target& target, const DumpSink& dump) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module, CreateModule(context, target));
  Builder builder(context);
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Type* integer = builder.getInt64Ty();
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(),
                              {pointer, pointer, integer, integer, pointer, pointer}, false),
      llvm::Function::ExternalLinkage, entry_name, *module);
  function->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));

  const auto load_all = [&](llvm::Type* type, llvm::Value* array, size_t count) {
    Values values;
    for (size_t i = 0; i < count; ++i) {
      values.push_back(builder.CreateLoad(type, builder.CreateConstGEP1_64(type, array, i)));
    }
    return values;
  };
  NodeEmitter nodes(builder, kernel, target,
                    {.buffers = load_all(pointer, function->getArg(0), kernel.buffers.size()),
                     .parameters = load_all(integer, function->getArg(1), kernel.parameter_count),
                     .error_word = function->getArg(4)});
  const LoopRange items{function->getArg(2), function->getArg(3)};
  if (kernel.schedule.IsTiled()) MarkAsHandScheduled(context);
  switch (kernel.schedule.style) {
    case Schedule::Style::kProduct:
      EmitProduct(builder, kernel, nodes, items, function->getArg(5));
      break;
    case Schedule::Style::kTransform: EmitTransform(builder, kernel, nodes, items); break;
    case Schedule::Style::kWindow: EmitWindow(builder, kernel, nodes, items); break;
    case Schedule::Style::kSlide: EmitSlide(builder, kernel, nodes, items); break;
    case Schedule::Style::kBuckets: EmitBuckets(builder, kernel, nodes, items); break;
    case Schedule::Style::kSort: EmitInsertions(builder, kernel, nodes, items); break;
    default: EmitLoopNest(builder, kernel, nodes, items);
  }
  builder.CreateRetVoid();
  return EmitMachineCode(*module, target, dump ? KernelName(kernel) : "", dump);
}

}  // namespace frit::cpu
