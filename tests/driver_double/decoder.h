#pragma once

#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tests/driver_double/fault.h"
#include "tests/driver_double/program.h"

namespace frit::driver_double {

struct Address {
  uint64_t In(Warp& warp, int lane) const { return (warp[base][lane] + offset) & mask; }

  Slot base;
  uint64_t offset;
  uint64_t mask;
};

// Gives meaning to one statement at a time. Each modifier must be taken, or it is refused.
class Decoder {
 public:
  Decoder(const PtxModule& module, const Entry& entry, std::map<std::string, uint64_t> globals);
  Program Run() &&;

  std::string_view name() const { return name_; }
  bool Take(std::string_view modifier);
  // The position in `choices` of the one that is present.
  std::optional<int> TakeOneOf(std::initializer_list<std::string_view> choices);
  int Choose(std::initializer_list<std::string_view> choices);
  // The first of those that remain.
  std::optional<Type> PeekType() const;
  Type TakeType();
  Space TakeSpace();

  int operand_count() const { return static_cast<int>(statement_->operands.size()); }
  void ExpectOperands(int count) const;
  const Operand& operand(int i) const;
  Slot SlotAt(int i) { return SlotOf(operand(i)); }
  // A list's elements, or else the operand alone.
  std::vector<Slot> SlotsAt(int i);
  Address AddressAt(int i);
  Slot Constant(uint64_t value);

  Instruction& instruction() { return program_.instructions.back(); }
  void NoteAccess(Space space, int bytes);

  // Sets operand 0 to a function of the raw bits of the others, in each lane.
  template <typename Function>
  Action Map(Function function) {
    constexpr int kArity = Arity<Function>();
    ExpectOperands(kArity + 1);
    return [&]<size_t... I>(std::index_sequence<I...>) -> Action {
      return [function, to = SlotAt(0), from = std::array{SlotAt(I + 1)...}](Warp& warp,
                                                                             LaneMask mask) {
        Lanes& result = warp[to];
        const std::array sources = {warp[from[I]].data()...};
        for (; mask != 0; mask &= mask - 1) {
          const int lane = std::countr_zero(mask);
          result[lane] = function(sources[I][lane]...);
        }
      };
    }(std::make_index_sequence<kArity>());
  }

 private:
  template <typename Function, typename... Arguments>
  static constexpr int Arity() {
    if constexpr (std::is_invocable_v<Function, Arguments...>) {
      return sizeof...(Arguments);
    } else {
      return Arity<Function, Arguments..., uint64_t>();
    }
  }

  void PlaceVariables(const PtxModule& module);
  void DecodeStatement();
  bool DecodeControl();
  std::optional<int> RegisterBits(const std::string& name) const;
  Slot SlotOf(const Operand& operand);
  Slot NewSlot(uint64_t initial);

  const Entry& entry_;
  Program program_;
  std::map<std::string, uint64_t> addresses_;
  std::map<std::string, Slot> registers_;
  std::map<uint64_t, Slot> constants_;
  const Statement* statement_ = nullptr;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
};

// The families of instructions. Each gives an empty action for a name that is not its own.
Action DecodeMemory(Decoder& decoder);
Action DecodeCollective(Decoder& decoder);
Action DecodeMovement(Decoder& decoder);
Action DecodeConversion(Decoder& decoder);
Action DecodeFloat(Decoder& decoder);
Action DecodeInteger(Decoder& decoder);

}  // namespace frit::driver_double
