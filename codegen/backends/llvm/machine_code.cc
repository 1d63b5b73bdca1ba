#include "codegen/backends/llvm/machine_code.h"

#include <cstdlib>
#include <mutex>

#include "codegen/backends/llvm/target_machine.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

struct FatalLlvmError {
  std::string reason;
};

// Collects LLVM's errors on this thread while it lives. Left alone, LLVM ends the process.
class ErrorTrap {
 public:
  explicit ErrorTrap(llvm::LLVMContext& context) : context_(context) {
    static std::once_flag installed;
    std::call_once(installed, [] { llvm::install_fatal_error_handler(OnFatalError); });
    context_.setDiagnosticHandlerCallBack(OnDiagnostic, this);
    active_ = true;
  }
  ~ErrorTrap() {
    active_ = false;
    context_.setDiagnosticHandlerCallBack(nullptr);
    llvm::RestorePrettyStackState(stack_state_);
  }
  ErrorTrap(const ErrorTrap&) = delete;
  ErrorTrap& operator=(const ErrorTrap&) = delete;

  absl::Status status() const { return errors_.empty() ? absl::OkStatus() : Internal(errors_); }

 private:
  // LLVM's frames have no clean-ups, so unwinding through them leaks what they held.
  static void OnFatalError(void* /*unused*/, const char* reason, bool /*crash_report*/) {
    if (active_) throw FatalLlvmError{reason};
    llvm::errs() << "frit: internal error in LLVM: " << reason << "\n";
  }

  static void OnDiagnostic(const llvm::DiagnosticInfo* diagnostic, void* trap) {
    if (diagnostic->getSeverity() != llvm::DS_Error) return;
    llvm::raw_string_ostream stream(static_cast<ErrorTrap*>(trap)->errors_);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  static inline thread_local bool active_ = false;
  llvm::LLVMContext& context_;
  const void* stack_state_ = llvm::SavePrettyStackState();
  std::string errors_;
};

struct HandScheduledGate final : llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*code*/) const override {
    return pass != "Loop Strength Reduction" &&
           pass != "Canonicalize Freeze Instructions in Loops" && pass != "post-RA-sched";
  }
};

bool AlwaysVerifies() {
#ifdef NDEBUG
  return std::getenv("FRIT_VERIFY_LLVM") != nullptr;
#else
  return true;
#endif
}

absl::Status Verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream)) return Internal("malformed module: ", problems);
  return absl::OkStatus();
}

std::string ToText(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

void SetAttributes(llvm::Function& function, const Target& target) {
  function.setDoesNotThrow();
  if (target.kind == DeviceKind::kGpu) {
    function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    return;
  }
  function.addFnAttr("denormal-fp-math", "preserve-sign,preserve-sign");
  // Otherwise LLVM splits 512-bit vectors in two on the processors that it tunes for 256.
  const std::string bits = std::to_string(target.vector_bytes * 8);
  function.addFnAttr("prefer-vector-width", bits);
  function.addFnAttr("min-legal-vector-width", bits);
}

void Optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loop_analyses;
  llvm::FunctionAnalysisManager function_analyses;
  llvm::CGSCCAnalysisManager call_graph_analyses;
  llvm::ModuleAnalysisManager module_analyses;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(module_analyses);
  builder.registerFunctionAnalyses(function_analyses);
  builder.registerLoopAnalyses(loop_analyses);
  builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses,
                               module_analyses);

  llvm::FunctionPassManager per_function;
  per_function.addPass(llvm::SROAPass(llvm::SROAOptions::PreserveCFG));
  per_function.addPass(llvm::EarlyCSEPass());
  per_function.addPass(llvm::SimplifyCFGPass());
  per_function.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()),
                                                             /*UseMemorySSA=*/true));
  llvm::ModulePassManager passes;
  passes.addPass(llvm::AlwaysInlinerPass(/*InsertLifetime=*/false));
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(per_function)));
  passes.run(module, module_analyses);
}

absl::StatusOr<std::string> GenerateCode(llvm::Module& module, llvm::TargetMachine& machine,
                                         llvm::CodeGenFileType type) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
    return Internal("the target cannot write this kind of file");
  }
  passes.run(module);
  return std::string(code);
}

absl::StatusOr<std::string> Compile(llvm::Module& module, llvm::TargetMachine& machine,
                                    const Target& target, const std::string& name,
                                    const DumpSink& dump) {
  if (dump || AlwaysVerifies()) {
    const absl::Status verified = Verify(module);
    if (!verified.ok() && dump) dump(name + ".ll", ToText(module));
    FRIT_RETURN_IF_ERROR(verified);
  }
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) SetAttributes(function, target);
  }
  Optimize(module, machine);
  if (dump) dump(name + ".ll", ToText(module));

  constexpr auto kText = llvm::CodeGenFileType::AssemblyFile;
  if (target.kind == DeviceKind::kGpu) {
    FRIT_ASSIGN_OR_RETURN(std::string ptx, GenerateCode(module, machine, kText));
    if (dump) dump(name + ".ptx", ptx);
    return ptx;
  }
  if (dump) {
    // The code generator changes the module that it reads.
    FRIT_ASSIGN_OR_RETURN(const std::string assembly,
                          GenerateCode(*llvm::CloneModule(module), machine, kText));
    dump(name + ".s", assembly);
  }
  return GenerateCode(module, machine, llvm::CodeGenFileType::ObjectFile);
}

absl::StatusOr<std::string> CompileAndTrapErrors(llvm::Module& module, llvm::TargetMachine& machine,
                                                 const Target& target, const std::string& name,
                                                 const DumpSink& dump) {
  const ErrorTrap trap(module.getContext());
  try {
    absl::StatusOr<std::string> code = Compile(module, machine, target, name, dump);
    FRIT_RETURN_IF_ERROR(trap.status());
    return code;
  } catch (const FatalLlvmError& error) {
    return Internal(error.reason);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<llvm::Module>> CreateModule(llvm::LLVMContext& context,
                                                           const Target& target) {
  FRIT_ASSIGN_OR_RETURN(const TargetMachineLease lease, TargetMachineLease::Acquire(target));
  auto module = std::make_unique<llvm::Module>("frit", context);
  module->setTargetTriple(lease.machine().getTargetTriple());
  module->setDataLayout(lease.machine().createDataLayout());
  return module;
}

void MarkAsHandScheduled(llvm::LLVMContext& context) {
  static auto* const kGate = new HandScheduledGate;  // A compilation may outlive main.
  context.setOptPassGate(*kGate);
}

absl::StatusOr<std::string> EmitMachineCode(llvm::Module& module, const Target& target,
                                            const std::string& name, const DumpSink& dump) {
  FRIT_ASSIGN_OR_RETURN(TargetMachineLease lease, TargetMachineLease::Acquire(target));
  absl::StatusOr<std::string> code =
      CompileAndTrapErrors(module, lease.machine(), target, name, dump);
  if (code.ok()) return code;
  lease.Discard();
  return Annotate(code.status(), "LLVM could not compile ", name, " for ", target.processor);
}

}  // namespace frit
