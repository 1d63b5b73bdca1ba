#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// PTX as it is written, before any meaning is given to its instructions.
namespace frit::driver_double {

enum class Space : uint8_t { kGeneric, kGlobal, kShared, kLocal, kParameter };

// Constant memory counts as global.
std::optional<Space> ParseSpace(std::string_view name);

struct Type {
  enum Kind : uint8_t { kBits, kUnsigned, kSigned, kFloat, kBFloat, kTensorFloat };

  static std::optional<Type> Parse(std::string_view name);

  bool is_float() const { return kind >= kFloat; }
  int bytes() const { return bits * count / 8; }
  // The low bits of a register, with their sign or with zeros above.
  uint64_t Extend(uint64_t raw) const {
    const int spare = 64 - bits;
    return kind == kSigned ? static_cast<int64_t>(raw << spare) >> spare : raw << spare >> spare;
  }

  Kind kind = kBits;
  int bits = 0;   // A predicate has one.
  int count = 1;  // Two for packed types such as f16x2.
};

struct Operand {
  std::string name;           // A register, variable or label. Empty for a number or a list.
  uint64_t number = 0;        // Or the offset from `name`.
  std::vector<Operand> list;  // "{a, b}" or "a|b".
};

struct Statement {
  int line = 0;
  std::string guard;
  bool guard_is_negated = false;
  std::string opcode;  // With its modifiers: "ld.global.b32".
  std::vector<Operand> operands;
};

struct Variable {
  std::string name;
  Space space = Space::kGlobal;
  int64_t alignment = 1;
  int64_t bytes = 0;  // Zero for dynamic shared memory.
  std::string initializer;
};

struct Entry {
  std::string name;
  std::vector<Variable> variables;           // Parameters first.
  std::map<std::string, int> register_bits;  // By name, or by the prefix of a numbered range.
  int64_t max_threads = 1024;
  std::optional<std::array<uint32_t, 3>> required_threads;
  std::vector<Statement> statements;
  std::map<std::string, int> labels;
};

struct PtxModule {
  std::vector<Variable> variables;
  std::vector<Entry> entries;
};

PtxModule ParsePtx(std::string_view text);

}  // namespace frit::driver_double
