#include "codegen/backends/gpu/gpu_compiler.h"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <bit>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/backends/gpu/emitters.h"
#include "codegen/backends/gpu/launch_block.h"
#include "codegen/backends/llvm/machine_code.h"
#include "runtime/base/status.h"
#include "runtime/program/step.h"

namespace frit::gpu {
namespace {

constexpr absl::string_view kSharedBytesComment = "// shared_bytes ";

llvm::Function* DeclareEntry(llvm::Module& module, const Kernel& kernel) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                                     {llvm::PointerType::get(context, 0)}, false),
                             llvm::Function::ExternalLinkage, kEntryName, module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();
  function->addFnAttr("nvvm.reqntid", std::to_string(kernel.schedule.gpu().block_threads));
  // Left to itself, ptxas spills a tile's registers to fit more blocks on a multiprocessor.
  if (Members(kernel)[0].schedule.tile_depth > 0) function->addFnAttr("nvvm.minctasm", "1");
  auto* block = llvm::ArrayType::get(llvm::Type::getInt64Ty(context), LaunchBlock(kernel).words());
  function->addParamAttr(0, llvm::Attribute::getWithByValType(context, block));
  function->addParamAttr(0, llvm::Attribute::getWithAlignment(context, llvm::Align(8)));
  return function;
}

// Reads the launch block on behalf of one thread block.
class LaunchReader {
 public:
  LaunchReader(Builder& builder, const Kernel& kernel, llvm::Value* words)
      : builder_(builder),
        layout_(kernel),
        words_(words),
        block_(builder.CreateZExt(
            builder.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {}),
            builder.getInt64Ty())),
        entry_(builder.getInt32(0)) {
    // A binary search for the last entry that starts at or before this block.
    for (unsigned step = std::bit_ceil<unsigned>(layout_.entries) / 2; step > 0; step /= 2) {
      llvm::Value* further = EmitMin(builder, builder.CreateAdd(entry_, builder.getInt32(step)),
                                     builder.getInt32(layout_.entries - 1));
      llvm::Value* has_started =
          builder.CreateICmpSLE(EntryWord(further, LaunchBlock::kFirstBlock), block_);
      entry_ = builder.CreateSelect(has_started, further, entry_);
    }
  }

  llvm::Value* BlockInStep() {
    if (layout_.entries == 1) return block_;
    return builder_.CreateNSWSub(block_, EntryWord(entry_, LaunchBlock::kFirstBlock));
  }

  llvm::Value* HeaderAddress(int word) { return AsAddress(Word(builder_.getInt32(word))); }

  llvm::Value* Member() { return EntryWord(entry_, LaunchBlock::kMember); }

  KernelArguments Arguments(const Kernel& member) {
    KernelArguments arguments{.error_word = HeaderAddress(LaunchBlock::kErrorWord)};
    for (int i = 0; i < std::ssize(member.buffers); ++i) {
      arguments.buffers.push_back(AsAddress(EntryWord(entry_, LaunchBlock::kFirstBuffer + i)));
    }
    for (int i = 0; i < member.parameter_count; ++i) {
      arguments.parameters.push_back(EntryWord(entry_, LaunchBlock::FirstParameter(member) + i));
    }
    return arguments;
  }

 private:
  llvm::Value* Word(llvm::Value* position, int offset = 0) {
    llvm::Type* type = builder_.getInt64Ty();
    return builder_.CreateLoad(type, builder_.CreateConstGEP1_32(
                                         type, builder_.CreateGEP(type, words_, position), offset));
  }

  llvm::Value* EntryWord(llvm::Value* entry, int word) {
    return Word(builder_.CreateNSWMul(entry, builder_.getInt32(layout_.entry_words)),
                LaunchBlock::kHeaderWords + word);
  }

  llvm::Value* AsAddress(llvm::Value* word) {
    return builder_.CreateIntToPtr(word, builder_.getPtrTy(kGlobalSpace));
  }

  Builder& builder_;
  LaunchBlock layout_;
  llvm::Value* words_;
  llvm::Value* block_;
  llvm::Value* entry_;
};

// The host does not wait to hear of a failed check, so a kernel that would overwrite a variable
// looks for itself.
void ReturnIfStopped(Builder& builder, llvm::Value* stop_word) {
  llvm::Function* function = builder.GetInsertBlock()->getParent();
  const auto new_block = [&] {
    return llvm::BasicBlock::Create(builder.getContext(), "", function);
  };
  llvm::BasicBlock* look = new_block();
  llvm::BasicBlock* stop = new_block();
  llvm::BasicBlock* go_on = new_block();
  builder.CreateCondBr(builder.CreateIsNull(stop_word), go_on, look);
  builder.SetInsertPoint(look);
  llvm::Value* word = builder.CreateLoad(builder.getInt32Ty(), stop_word);
  builder.CreateCondBr(builder.CreateICmpEQ(word, builder.getInt32(kNoFailedCheck)), go_on, stop);
  builder.SetInsertPoint(stop);
  builder.CreateRetVoid();
  builder.SetInsertPoint(go_on);
}

auto* EmitterFor(const Schedule& schedule) {
  if (schedule.style == Schedule::Style::kProduct) return EmitProduct;
  if (schedule.style == Schedule::Style::kAttention) return EmitAttention;
  if (schedule.style == Schedule::Style::kSort) return EmitSort;
  if (schedule.transposed) return EmitTranspose;
  return schedule.gpu().scatter == GpuSchedule::Scatter::kNone ? EmitLoopNest : EmitScatter;
}

}  // namespace

absl::StatusOr<std::string> CompileKernel(const Kernel& kernel, const Target& target,
                                          const DumpSink& dump) {
  if (LaunchBlock(kernel).words() > LaunchBlock::kMaxWords) {
    return Unimplemented("a kernel needs more arguments than a GPU launch takes");
  }
  llvm::LLVMContext context;
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module, CreateModule(context, target));
  llvm::Function* function = DeclareEntry(*module, kernel);
  Builder builder(llvm::BasicBlock::Create(context, "", function));
  LaunchReader launch(builder, kernel, function->getArg(0));
  ReturnIfStopped(builder, launch.HeaderAddress(LaunchBlock::kStopWord));

  ThreadBlock block(builder, launch.BlockInStep());
  const std::span<const Kernel> members = Members(kernel);
  for (size_t i = 0; i < members.size(); ++i) {
    llvm::Value* is_chosen = members.size() == 1
                                 ? builder.getTrue()
                                 : builder.CreateICmpEQ(launch.Member(), builder.getInt64(i));
    EmitIf(builder, is_chosen, [&] {
      block.StartMember();
      NodeEmitter nodes(builder, members[i], target, launch.Arguments(members[i]));
      EmitterFor(members[i].schedule)(builder, members[i], nodes, block);
    });
  }
  builder.CreateRetVoid();
  FRIT_ASSIGN_OR_RETURN(const std::string ptx,
                        EmitMachineCode(*module, target, dump ? KernelName(kernel) : "", dump));
  return absl::StrCat(kSharedBytesComment, block.shared_bytes(), "\n", ptx);
}

absl::StatusOr<int> SharedBytesOf(absl::string_view ptx) {
  int bytes = 0;
  if (absl::ConsumePrefix(&ptx, kSharedBytesComment) &&
      absl::SimpleAtoi(ptx.substr(0, ptx.find('\n')), &bytes)) {
    return bytes;
  }
  return InvalidArgument("the PTX does not say how much shared memory it needs");
}

std::string JoinCode(absl::string_view ptx, absl::string_view cubin) {
  return absl::StrCat(ptx, std::string(1, '\0'), cubin);
}

std::pair<std::string, std::string> SplitCode(absl::string_view code) {
  return absl::StrSplit(code, absl::MaxSplits('\0', 1));
}

}  // namespace frit::gpu
