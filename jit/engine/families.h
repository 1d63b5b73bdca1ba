#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "codegen/compile.h"
#include "codegen/executable/backend.h"
#include "jit/engine/front_end.h"

namespace frit {

// One compilation that serves many signatures, which differ only in their numbers: the extents, and
// the elements of short constants of integers. See extent.h.
struct Family {
  static absl::StatusOr<Family> Compile(const FrontEnd& front_end, const Signature& signature,
                                        const std::vector<int>& groups, const Target& target,
                                        const CompileOptions& options);

  Signature sample;
  bool may_assume = true;
  Formulas formulas;
  ProgramOutline outline;
  Boundary boundary;
};

// The families of one piece of a program, on one back end. It holds no weights but the piece's own
// constants, so any launchers of that piece may share it. Thread-safe.
//
// Which families there are depends on the signatures that came before, but a member's program does
// not: it is the one that Compile gives.
class Families {
 public:
  struct Member {
    std::shared_ptr<const Family> family;
    std::vector<int64_t> values;  // Of its formulas.
  };

  std::optional<Member> Find(const Signature& signature, bool may_assume);

  // Takes a signature that no family has. If shapes keep changing, gives its numbers' groups for a
  // Trace: 0 for those that never have, and one for each set that has always been equal.
  std::optional<std::vector<int>> NoteStranger(const Signature& signature);

  // Whether to trace the stranger, which costs as much as compiling it two or three times. Where
  // sizes seldom meet a family again, only a few are.
  bool AffordsTrace();

  // Gives the member that it was traced for.
  std::optional<Member> Add(Family family);

  // The machine code of kernels that members have had, which is quicker to find here than by key.
  std::optional<MachineCode> FindCode(std::span<const Kernel> kernels);
  void AddCode(std::span<const Kernel> kernels, const MachineCode& code);

 private:
  std::mutex mutex_;
  std::list<std::shared_ptr<const Family>> families_;  // Most recently used first.
  std::vector<int64_t> last_numbers_;
  std::vector<int> groups_;
  int changes_ = 0;
  int debt_ = 0;  // What traces have cost, less what their members have saved.
  absl::flat_hash_map<Kernel, std::shared_ptr<const LoadedKernel>, SameCode, SameCode> code_;
};

}  // namespace frit
