#include "codegen/backends/cpu/static_library.h"

#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/backends/llvm/machine_code.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ArchiveWriter.h"
#include "runtime/base/status.h"

namespace frit::cpu {
namespace {

absl::StatusOr<std::string> CompileGlobal(
    const std::string& symbol, const Target& target,
    absl::FunctionRef<llvm::Constant*(llvm::Module&)> make_value) {
  llvm::LLVMContext context;
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> module, CreateModule(context, target));
  llvm::Constant* value = make_value(*module);
  llvm::GlobalVariable* global = module->getOrInsertGlobal(symbol, value->getType());
  global->setInitializer(value);
  global->setConstant(true);
  global->setAlignment(llvm::Align(kBufferAlignment));
  return EmitMachineCode(*module, target, symbol, {});
}

}  // namespace

absl::StatusOr<std::string> CompileBytes(const std::string& symbol, absl::string_view bytes,
                                         const Target& target) {
  return CompileGlobal(symbol, target, [&](llvm::Module& module) {
    return llvm::ConstantDataArray::getRaw({bytes.data(), bytes.size()}, bytes.size(),
                                           llvm::Type::getInt8Ty(module.getContext()));
  });
}

absl::StatusOr<std::string> CompileFunctionTable(const std::string& symbol,
                                                 std::span<const std::string> functions,
                                                 const Target& target) {
  return CompileGlobal(symbol, target, [&](llvm::Module& module) {
    llvm::LLVMContext& context = module.getContext();
    std::vector<llvm::Constant*> addresses(functions.size());
    for (size_t i = 0; i < functions.size(); ++i) {
      addresses[i] = llvm::Function::Create(
          llvm::FunctionType::get(llvm::Type::getVoidTy(context), /*isVarArg=*/false),
          llvm::Function::ExternalLinkage, functions[i], module);
    }
    return llvm::ConstantArray::get(
        llvm::ArrayType::get(llvm::PointerType::getUnqual(context), addresses.size()), addresses);
  });
}

absl::StatusOr<std::string> MakeArchive(std::span<const ArchiveMember> members) {
  std::vector<llvm::NewArchiveMember> files;
  files.reserve(members.size());
  for (const auto& [name, object] : members)
    files.emplace_back(llvm::MemoryBufferRef(object, name));
  auto archive = llvm::writeArchiveToBuffer(files, llvm::SymtabWritingMode::NormalSymtab,
                                            llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                            /*Thin=*/false);
  if (!archive) return Internal("cannot make an archive: ", llvm::toString(archive.takeError()));
  return (*archive)->getBuffer().str();
}

}  // namespace frit::cpu
