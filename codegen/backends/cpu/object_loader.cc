#include "codegen/backends/cpu/object_loader.h"

#include <unistd.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>

#include "codegen/backends/cpu/code_name.h"
#include "llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/TargetParser/Host.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

namespace orc = llvm::orc;

// ORC tells the session why a link failed, and the caller only that it did. Links run on the
// thread that asked for them.
thread_local std::string* link_errors = nullptr;

class Linker {
 public:
  // Never destroyed, so that kernels may run and be released while the process exits.
  static Linker& Get() {
    static Linker& linker = *new Linker;
    return linker;
  }

  // Each object has a library of its own, so that names cannot clash.
  orc::JITDylib& CreateLibrary() {
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(next_library_++));
    library.addToLinkOrder(support_);
    return library;
  }

  void Remove(orc::JITDylib& library) { llvm::consumeError(session_.removeJITDylib(library)); }

  llvm::Expected<void*> Link(orc::JITDylib& library, llvm::StringRef object,
                             llvm::StringRef entry_name) {
    if (llvm::Error error = CheckArchitecture(object)) return error;
    if (llvm::Error error = layer_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object))) {
      return error;
    }
    auto symbol = session_.lookup(
        orc::makeJITDylibSearchOrder(&library, orc::JITDylibLookupFlags::MatchAllSymbols),
        session_.intern(entry_name));
    if (!symbol) return symbol.takeError();
    return symbol->getAddress().toPtr<void*>();
  }

 private:
  Linker()
      : session_(std::make_unique<orc::SelfExecutorProcessControl>(
            std::make_shared<orc::SymbolStringPool>(),
            std::make_unique<orc::InPlaceTaskDispatcher>(),
            llvm::Triple(llvm::sys::getProcessTriple()), sysconf(_SC_PAGESIZE), nullptr)),
        layer_(session_),
        support_(session_.createBareJITDylib("support")) {
    session_.setErrorReporter([](llvm::Error error) {
      const std::string message = llvm::toString(std::move(error));
      if (link_errors != nullptr) *link_errors += message;
    });
    // All that kernels may call: LLVM turns large copies and fills into these.
    const auto flags = llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable;
    llvm::cantFail(support_.define(orc::absoluteSymbols({
        {session_.intern("memcpy"), {orc::ExecutorAddr::fromPtr(&memcpy), flags}},
        {session_.intern("memmove"), {orc::ExecutorAddr::fromPtr(&memmove), flags}},
        {session_.intern("memset"), {orc::ExecutorAddr::fromPtr(&memset), flags}},
    })));
  }

  llvm::Error CheckArchitecture(llvm::StringRef object) const {
    auto file = llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(object, "kernel"));
    if (!file) return file.takeError();
    const llvm::Triple::ArchType architecture = (*file)->getArch();
    if (architecture == session_.getTargetTriple().getArch()) return llvm::Error::success();
    return llvm::createStringError("it was compiled for " +
                                   llvm::Triple::getArchTypeName(architecture));
  }

  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer layer_;
  orc::JITDylib& support_;
  std::atomic<uint64_t> next_library_{0};
};

// For an object that has been linked, and so is well formed.
uint64_t FunctionSize(llvm::StringRef object, llvm::StringRef name) {
  const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({object, "kernel"}));
  for (const llvm::object::ELFSymbolRef symbol : file->symbols()) {
    if (llvm::expectedToOptional(symbol.getName()) == name) return symbol.getSize();
  }
  return 0;
}

class LinkedObject final : public LoadedObject {
 public:
  LinkedObject() : library_(Linker::Get().CreateLibrary()) {}
  ~LinkedObject() override {
    name_.reset();
    Linker::Get().Remove(library_);
  }

  absl::Status Link(absl::string_view object, absl::string_view entry_name) {
    std::string errors;
    link_errors = &errors;
    llvm::Expected<void*> entry = Linker::Get().Link(library_, {object.data(), object.size()},
                                                     {entry_name.data(), entry_name.size()});
    link_errors = nullptr;
    if (!entry) {
      const std::string summary = llvm::toString(entry.takeError());
      return InvalidArgument("cannot load the machine code of ", entry_name, ": ",
                             errors.empty() ? summary : errors);
    }
    entry_ = *entry;
    entry_size_ =
        FunctionSize({object.data(), object.size()}, {entry_name.data(), entry_name.size()});
    byte_size_ = static_cast<int64_t>(object.size());
    return absl::OkStatus();
  }

  void* entry() const override { return entry_; }
  void NameOnce(absl::FunctionRef<std::string()> name) const override {
    std::call_once(named_, [&] { name_.emplace(name(), entry_, entry_size_); });
  }
  int64_t byte_size() const override { return byte_size_; }

 private:
  orc::JITDylib& library_;
  void* entry_ = nullptr;
  uint64_t entry_size_ = 0;
  int64_t byte_size_ = 0;
  mutable std::once_flag named_;
  mutable std::optional<CodeName> name_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const LoadedObject>> LoadObject(absl::string_view object,
                                                               absl::string_view entry_name) {
  auto linked = std::make_shared<LinkedObject>();
  FRIT_RETURN_IF_ERROR(linked->Link(object, entry_name));
  return linked;
}

}  // namespace frit
