#include "codegen/backends/llvm/target_machine.h"

#include <map>
#include <mutex>

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

struct Pool {
  std::mutex mutex;
  std::multimap<std::string, std::unique_ptr<llvm::TargetMachine>> idle;
};

// Never destroyed: a background compilation may outlive main.
Pool& GetPool() {
  static Pool& pool = *new Pool;
  return pool;
}

void RegisterBackEnds() {
#define FRIT_REGISTER(Name)           \
  LLVMInitialize##Name##TargetInfo(); \
  LLVMInitialize##Name##Target();     \
  LLVMInitialize##Name##TargetMC();   \
  LLVMInitialize##Name##AsmPrinter()
  FRIT_REGISTER(X86);
  FRIT_REGISTER(AArch64);
  FRIT_REGISTER(NVPTX);
#undef FRIT_REGISTER
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> CreateMachine(const Target& target) {
  const llvm::Triple triple(target.triple);
  FRIT_ASSIGN_OR_RETURN(const llvm::Target* back_end, FindLlvmTarget(triple));
  const std::unique_ptr<llvm::MCSubtargetInfo> generic(
      back_end->createMCSubtargetInfo(triple, "", ""));
  if (!generic->isCPUStringValid(target.processor)) {
    return InvalidArgument("unknown processor '", target.processor, "' for ", target.triple);
  }
  llvm::TargetOptions options;
  // Frit's IR has already decided which products are fused.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(back_end->createTargetMachine(
      triple, target.processor, target.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
      llvm::CodeGenOptLevel::Default));
}

}  // namespace

absl::StatusOr<const llvm::Target*> FindLlvmTarget(const llvm::Triple& triple) {
  static std::once_flag registered;
  std::call_once(registered, RegisterBackEnds);
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  if (back_end == nullptr) {
    return InvalidArgument("cannot generate code for '", triple.str(),
                           "': expected x86-64, AArch64 or NVPTX");
  }
  return back_end;
}

absl::StatusOr<TargetMachineLease> TargetMachineLease::Acquire(const Target& target) {
  std::string key = target.Key();
  {
    Pool& pool = GetPool();
    const std::lock_guard lock(pool.mutex);
    if (auto idle = pool.idle.extract(key)) {
      return TargetMachineLease(std::move(key), std::move(idle.mapped()));
    }
  }
  FRIT_ASSIGN_OR_RETURN(auto machine, CreateMachine(target));
  return TargetMachineLease(std::move(key), std::move(machine));
}

TargetMachineLease::TargetMachineLease(std::string key,
                                       std::unique_ptr<llvm::TargetMachine> machine)
    : key_(std::move(key)), machine_(std::move(machine)) {}

TargetMachineLease::TargetMachineLease(TargetMachineLease&& other) noexcept = default;

TargetMachineLease::~TargetMachineLease() {
  if (machine_ == nullptr) return;
  Pool& pool = GetPool();
  const std::lock_guard lock(pool.mutex);
  pool.idle.emplace(std::move(key_), std::move(machine_));
}

void TargetMachineLease::Discard() { machine_.reset(); }

}  // namespace frit
