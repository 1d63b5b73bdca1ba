#include "codegen/backends/cpu/code_name.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "llvm/ExecutionEngine/Orc/TargetProcess/JITLoaderGDB.h"

// How gdb and lldb learn of generated code: they stop in the function, and read the object file
// that the descriptor points to. LLVM defines both, but has no call that takes an object away
// again.
extern "C" jit_descriptor __jit_debug_descriptor;
extern "C" void __jit_debug_register_code();

namespace frit {
namespace {

#ifdef __aarch64__
constexpr Elf64_Half kMachine = EM_AARCH64;
#else
constexpr Elf64_Half kMachine = EM_X86_64;
#endif

// An ELF file of one symbol. Its text section has an address and no contents.
struct SymbolFile {
  enum Section : uint8_t { kText = 1, kStrings, kSymbols, kCount };
  static constexpr char kSectionNames[] = "\0.text\0.strtab\0.symtab";

  SymbolFile(absl::string_view name, const void* code, size_t size) {
    header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
              .e_type = ET_REL,
              .e_machine = kMachine,
              .e_version = EV_CURRENT,
              .e_shoff = offsetof(SymbolFile, sections),
              .e_ehsize = sizeof(Elf64_Ehdr),
              .e_shentsize = sizeof(Elf64_Shdr),
              .e_shnum = kCount,
              .e_shstrndx = kStrings};
    sections[kText] = {.sh_name = 1,
                       .sh_type = SHT_NOBITS,
                       .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                       .sh_addr = reinterpret_cast<uintptr_t>(code),
                       .sh_size = size};
    sections[kStrings] = {.sh_name = sizeof("\0.text"),
                          .sh_type = SHT_STRTAB,
                          .sh_offset = offsetof(SymbolFile, strings),
                          .sh_size = sizeof(strings)};
    sections[kSymbols] = {.sh_name = sizeof("\0.text\0.strtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_offset = offsetof(SymbolFile, symbols),
                          .sh_size = sizeof(symbols),
                          .sh_link = kStrings,
                          .sh_info = 1,
                          .sh_entsize = sizeof(Elf64_Sym)};
    symbols[1] = {.st_name = sizeof(kSectionNames),
                  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                  .st_shndx = kText,
                  .st_size = size};
    std::memcpy(strings.data(), kSectionNames, sizeof(kSectionNames));
    name.copy(&strings[sizeof(kSectionNames)], strings.size() - sizeof(kSectionNames) - 1);
  }

  Elf64_Ehdr header = {};
  std::array<Elf64_Shdr, kCount> sections = {};
  std::array<Elf64_Sym, 2> symbols = {};
  std::array<char, 96> strings = {};
};

std::mutex descriptor_mutex;
// perf sets this variable for the programs that it starts.
std::atomic<bool> writes_perf_map = std::getenv("PERF_BUILDID_DIR") != nullptr;

void TellDebugger(jit_actions_t action, jit_code_entry& entry) {
  __jit_debug_descriptor.action_flag = action;
  __jit_debug_descriptor.relevant_entry = &entry;
  __jit_debug_register_code();
}

// Opened anew each time, so that a forked process has its own. A failure only costs the name.
void TellPerf(absl::string_view name, const void* code, size_t size) {
  const int file = open(absl::StrCat("/tmp/perf-", getpid(), ".map").c_str(),
                        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
  if (file < 0) return;
  const std::string line =
      absl::StrFormat("%x %x %s\n", reinterpret_cast<uintptr_t>(code), size, name);
  [[maybe_unused]] const ssize_t written = write(file, line.data(), line.size());
  close(file);
}

}  // namespace

struct CodeName::Registration {
  SymbolFile file;
  jit_code_entry entry = {.symfile_addr = reinterpret_cast<const char*>(&file),
                          .symfile_size = sizeof(file)};
};

CodeName::CodeName(absl::string_view name, const void* code, size_t size)
    : registration_(new Registration{SymbolFile(name, code, size)}) {
  if (writes_perf_map) TellPerf(name, code, size);
  const std::scoped_lock lock(descriptor_mutex);
  jit_code_entry& entry = registration_->entry;
  entry.next_entry = __jit_debug_descriptor.first_entry;
  if (entry.next_entry != nullptr) entry.next_entry->prev_entry = &entry;
  __jit_debug_descriptor.first_entry = &entry;
  TellDebugger(JIT_REGISTER_FN, entry);
}

CodeName::~CodeName() {
  const std::scoped_lock lock(descriptor_mutex);
  jit_code_entry& entry = registration_->entry;
  (entry.prev_entry != nullptr ? entry.prev_entry->next_entry
                               : __jit_debug_descriptor.first_entry) = entry.next_entry;
  if (entry.next_entry != nullptr) entry.next_entry->prev_entry = entry.prev_entry;
  TellDebugger(JIT_UNREGISTER_FN, entry);
}

void EnablePerfMap() { writes_perf_map = true; }

}  // namespace frit
